#include "keras/operators.h"

#include <algorithm>
#include <map>

#include "keras/classes.h"
#include "keras/json.h"
#include "keras/weights.h"
#include "lockstep/detail/registries.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

using Renames = std::map<std::string, std::string, std::less<>>;

std::string renamed(const std::string& name, const Renames& renames) {
  const auto found = renames.find(name);
  return found == renames.end() ? name : found->second;
}

schema::Fields fields_of(const std::string& type) {
  const Schema layers = layer_schema();
  return std::ranges::find(layers.rules().variants, type, &schema::Variant::name)->fields;
}

bool is_operation(const std::string& function) {
  return std::ranges::count(fields_of("operation").front().schema.rules().words, function) > 0;
}

std::string index_part(const Setting& part) {
  if (!part) return "new";
  if (part.is_scalar()) return part.text();
  if (!part.is_map() || is_tensor(part)) reject("an index must be a number, a slice, None or an ellipsis");
  if (class_of(part) == "__ellipsis__") return "...";
  const Setting range = class_of(part) == "__slice__" ? part["config"] : part;
  const auto bound = [&](const char* key) { return range[key] ? range[key].text() : ""; };
  return cat(bound("start"), ':', bound("stop"), ':', bound("step"));
}

Setting constant_layer(const std::string& name, const Setting& value) {
  std::vector<Setting> numbers = flattened(value);
  for (Setting& number : numbers) {
    if (number.text() == "true" || number.text() == "false")
      number = Setting::scalar(number.boolean() ? "1" : "0");
  }
  std::vector<std::string> shape;
  for (const Setting* level = &value; level->is_list() && !level->items().empty();
       level = &level->items().front())
    shape.push_back(cat(level->items().size()));
  return Setting::map({{"type", Setting::scalar("constant")},
                       {"name", Setting::scalar(name)},
                       {"value", value.is_list() ? Setting::list(numbers) : numbers.front()},
                       {"shape", Setting::list_of(shape)}});
}

class OperatorTranslator {
 public:
  OperatorTranslator(const Call& call, Unsupported& unsupported)
      : call_(call), function_(function_of(call.layer)), unsupported_(unsupported) {}

  std::vector<Setting> run() {
    if (!choose_layer()) {
      unsupported_.add(call_.layer, cat("the operator '", function_, "' is not supported"));
      return {};
    }
    const Setting config = call_.layer["config"];
    for (const Setting& argument : call_.args) add_operand(argument);
    for (const auto& [key, value] : call_.kwargs.entries()) add_argument(key, value);
    for (const auto& [key, value] : config.entries()) {
      const bool of_the_layer = key == "function" || key == "trainable" || key == "x_min" || key == "x_max" ||
                                (key == "dtype" && config["function"]);
      if (!of_the_layer) add_argument(key, value);
    }
    for (const char* bound : {"x_min", "x_max"}) {  // in this order, whatever the file's
      if (config[bound]) add_operand(config[bound]);
    }
    treat_masks_as_keras_does();
    settings_.set("name", Setting::scalar(call_.name));
    settings_.set("inputs", Setting::list_of(operands_));
    layers_.push_back(settings_);
    return std::move(layers_);
  }

 private:
  bool choose_layer() {
    const auto set = [&](const char* key, const std::string& text) {
      settings_.set(key, Setting::scalar(text));
    };
    if (function_ == "relu" || function_ == "softmax" || function_ == "elu" || function_ == "leaky_relu") {
      set("type", function_);
      if (function_ == "leaky_relu") set("negative_slope", "0.2");
    } else if (is_operation(function_)) {
      set("type", "operation");
      set("function", function_);
    } else if (std::ranges::count(activation_names(), function_) > 0) {
      set("type", "activation");
      set("activation", function_);
    }
    return static_cast<bool>(settings_["type"]);
  }

  /// An operator neither reads a mask nor passes one on, unlike the activation layer that computes it. But a
  /// cast that has nothing to do returns its very operand, with the mask, and only float32 values have one.
  void treat_masks_as_keras_does() {
    const std::string dtype = text_or_empty(settings_["dtype"]);
    const bool copies = text_or_empty(call_.layer["config"]["function"]).ends_with("identity");
    if (settings_["type"].text() != "operation") {
      settings_.set("mask", Setting::list_of({""}));
    } else if (function_ == "cast" && !copies && (dtype.empty() || dtype == "float32")) {
      settings_ = Setting::map({{"type", Setting::scalar(dtype.empty() ? "identity" : "activation")}});
      if (!dtype.empty()) settings_.set("activation", Setting::scalar("linear"));
    }
  }

  void add_argument(const std::string& key, const Setting& value) {
    static const Renames keys = {{"newshape", "shape"}, {"axes", "axis"}, {"perm", "axis"}};
    const std::string text = text_or_empty(value);
    const bool is_default =
        (text == "false" && (key == "approximate" || key == "sparse" || key.starts_with("transpose_"))) ||
        (text == "0" && key == "decimals") || (text == "-1" && key == "axis" && function_ == "log_softmax");
    const std::string own_key =
        key == "alpha" && function_ == "leaky_relu" ? "negative_slope" : renamed(key, keys);
    // For a softmax of Keras 3, an axis of None means all of them.
    const bool is_none =
        !value && (key != "axis" || !function_.ends_with("softmax") || call_.layer["config"]["function"]);
    if (is_none || is_default || key == "name") return;
    if (key == "approximate" && function_ == "gelu") {
      settings_.set("activation", Setting::scalar("approximate_gelu"));
    } else if (key == "x" || key == "y" || key == "x1" || key == "x2" || key == "b" || key == "condition" ||
               key == "slice_spec") {
      add_operand(value);
    } else if (key == "shape" || key == "newshape") {
      std::vector<std::string> sizes;
      for (const Setting& size : flattened(value)) sizes.push_back(size ? size.text() : "-1");
      settings_.set("shape", Setting::list_of(sizes));
    } else if (value &&
               std::ranges::count(fields_of(settings_["type"].text()), own_key, &schema::Field::name) > 0) {
      settings_.set(own_key, value);
    } else {
      unsupported_.add(call_.layer, argument_text(key, value));
    }
  }

  void add_operand(const Setting& value) {
    if (function_ != "get_item" || operands_.empty()) {
      for (std::string& name : operands_in(value, call_.name, layers_)) operands_.push_back(std::move(name));
      return;
    }
    std::vector<std::string> index;
    for (const Setting& part : value.is_list() ? value.items() : std::vector{value})
      index.push_back(index_part(part));
    settings_.set("index", Setting::list_of(index));
  }

  const Call& call_;
  std::string function_;
  Unsupported& unsupported_;
  Setting settings_ = Setting::map();
  std::vector<std::string> operands_;
  std::vector<Setting> layers_;
};

}  // namespace

std::string function_of(const Setting& layer) {
  static const Renames functions = {
      {"true_divide", "divide"}, {"truediv", "divide"},   {"pow", "power"},
      {"abs", "absolute"},       {"eq", "equal"},         {"ne", "not_equal"},
      {"reduce_sum", "sum"},     {"reduce_mean", "mean"}, {"reduce_max", "max"},
      {"reduce_min", "min"},     {"reduce_any", "any"},   {"reduce_all", "all"},
      {"concat", "concatenate"}, {"getitem", "get_item"}, {"convert_to_tensor", "cast"},
      {"identity", "cast"},      {"re_lu", "relu"}};
  const std::string path = text_or_empty(layer["config"]["function"]);
  return renamed(path.empty() ? snake_case(class_of(layer)) : path.substr(path.rfind('.') + 1), functions);
}

std::vector<std::string> operands_in(const Setting& argument, const std::string& call,
                                     std::vector<Setting>& constants) {
  const bool is_several = argument.is_list() && std::ranges::any_of(argument.items(), is_tensor);
  std::vector<std::string> names;
  for (const Setting& part : is_several ? argument.items() : std::vector{argument}) {
    names.push_back(is_tensor(part) ? part["tensor"].text() : cat(call, "#constant", constants.size()));
    if (!is_tensor(part)) constants.push_back(constant_layer(names.back(), part));
  }
  return names;
}

bool is_operator(const Setting& layer) {
  const std::string kind = class_of(layer);
  if (kind == "TFOpLambda" || kind == "SlicingOpLambda") return true;
  // An .h5 file has no modules, but every layer says whether it is trainable.
  const std::string module = text_or_empty(layer["module"]);
  if (!module.empty())
    return module.starts_with("keras.src.ops") || module.starts_with("keras.src.activations");
  return kind != "InputLayer" && !is_model(layer) && !is_custom(layer) && !layer["config"]["trainable"];
}

std::vector<Setting> translate_operator(const Call& call, Unsupported& unsupported) {
  return OperatorTranslator(call, unsupported).run();
}

}  // namespace lockstep::detail::inline libinterop::keras
