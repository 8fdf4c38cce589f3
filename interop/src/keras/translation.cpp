#include "keras/translation.h"

#include <algorithm>

#include "keras/calls.h"
#include "keras/classes.h"
#include "keras/json.h"
#include "keras/lookups.h"
#include "keras/operators.h"
#include "keras/small_integers.h"
#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

Setting text(std::string value) { return Setting::scalar(std::move(value)); }

bool is_recurrent(const std::string& type) {
  return type == "simple_rnn" || type == "lstm" || type == "gru" || type == "bidirectional";
}

/// The names of the positional arguments of a layer's call.
std::vector<std::string> parameters_of(const std::string& type) {
  if (is_recurrent(type)) return {"inputs", "initial_state", "mask", "training"};
  if (type == "attention")
    return {"inputs", "mask", "training", "return_attention_scores", "use_causal_mask"};
  if (type == "multi_head_attention")
    return {"query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask"};
  return {"inputs", type == "softmax" || type == "global_average_pooling1d" ? "mask" : "training"};
}

ImportedModel::Input read_input(const Setting& layer, Unsupported& unsupported) {
  const Setting config = layer["config"];
  const Setting shape = config["batch_shape"] ? config["batch_shape"] : config["batch_input_shape"];
  if (!shape.is_list() || shape.items().empty())
    reject("the input '", name_of(layer), "' has no shape; call the model once before saving it");
  ImportedModel::Input input{.name = name_of(layer)};
  for (const Setting& size : std::span(shape.items()).subspan(1)) {
    if (size && size.integer() < 1) reject("the input '", input.name, "' has a size of ", size.text());
    input.dims.push_back(size ? size.integer() : -1);
  }
  const std::string dtype = config["dtype"] ? config["dtype"].text() : "float32";
  if (dtype == "bool" || dtype == "uint8" || dtype == "int32" || dtype == "int64") {
    input.dtype = parse_dtype(dtype);
  } else if (dtype.find("int") != std::string::npos) {
    input.dtype = DType::int64;
  } else if (dtype.find("float") == std::string::npos) {
    unsupported.add(layer, "dtype = " + dtype);
  }
  for (const char* key : {"sparse", "ragged"}) {
    if (text_or_empty(config[key]) == "true") unsupported.add(layer, cat(key, " = true"));
  }
  return input;
}

bool learns_statistics(const Setting& layer) {
  if (layer["trainable"] && !layer["trainable"].boolean()) return false;
  const Setting inner = layer["layers"];
  return text_or_empty(layer["type"]) == "batch_normalization" ||
         std::ranges::any_of(inner.items(), learns_statistics);
}

class Translator {
 public:
  explicit Translator(const KerasFile& file) : file_(file), result_{.version = file.version} {}

  Translation run() {
    if (!is_model(file_.model)) {
      reject("the model's class is ", class_of(file_.model),
             ", whose code is not in the file; only Functional and Sequential models are supported");
    }
    const CallGraph graph = read_calls(with_vocabularies(file_));
    for (const Setting& layer : graph.inputs) add_input(layer, graph);
    result_.model = translate_graph(graph, "");
    if (file_.model["config"].is_map())
      result_.model.set("trainable", as_flag(file_.model["config"]["trainable"]));
    return std::move(result_);
  }

 private:
  /// An input of strings must have one reader, whose tokenizer then stands before the graph.
  void add_input(const Setting& layer, const CallGraph& graph) {
    std::vector<Call> readers = graph.calls;
    std::erase_if(readers, [&](const Call& call) { return !takes_tensor(call, name_of(layer)); });
    if (readers.size() != 1 || !reads_text(readers.front().layer))
      return result_.inputs.push_back(read_input(layer, result_.unsupported));
    const Setting& reader = readers.front().layer;
    Unsupported of_strings;
    const Dims dims = read_input(layer, of_strings).dims;
    try {
      if (dims.size() > 1 || element_count(dims) != 1) reject("it takes several strings for each row");
      result_.inputs.push_back(text_input(name_of(layer), reader));
      text_layers_[name_of(reader)] = text_layer(reader, dims.empty());
    } catch (const InputError& error) {
      result_.unsupported.add(reader, error.what());
      text_layers_[name_of(reader)] = Setting::map({{"type", text("identity")}});
    }
  }

  /// `prefix` is the model's path, with its slash.
  Setting translate_graph(const CallGraph& graph, const std::string& prefix) {
    std::vector<Setting> layers;
    SmallIntegers small_integers(graph.inputs);
    for (const Call& call : graph.calls) {
      const std::size_t refused = result_.unsupported.always.size();
      try {
        small_integers.follow(call);
        for (const Setting& layer : translate_call(call, prefix)) {
          if (result_.unsupported.always.size() == refused) layers.push_back(layer_schema().check(layer));
        }
      } catch (const InputError& error) {
        result_.unsupported.add(call.layer, error.what());
      }
    }
    std::vector<std::string> names(graph.inputs.size());
    std::ranges::transform(graph.inputs, names.begin(), name_of);
    if (layers.empty())
      layers = {Setting::map({{"type", text("identity")}, {"inputs", Setting::list_of({names.at(0)})}})};
    return Setting::map({{"type", text("model")},
                         {"layers", Setting::list(std::move(layers))},
                         {"input_names", Setting::list_of(names)},
                         {"outputs", Setting::list_of(graph.outputs)}});
  }

  std::vector<Setting> translate_call(const Call& call, const std::string& prefix) {
    if (is_operator(call.layer)) {
      if (is_layer_without_flags(call.layer, prefix)) reject("this class is not supported");
      return translate_operator(call, result_.unsupported);
    }
    if (class_of(call.layer) == "CustomScaleLayer" && !is_custom(call.layer) && call.layer["module"])
      return scaled_sum(call);
    const std::string path = prefix + name_of(call.layer);
    const std::string shared = text_or_empty(call.layer["shared_object_id"]);
    const std::string& home =
        shared.empty() ? path : result_.shared_scopes.try_emplace(shared, path).first->second;
    Setting layer = call.is_first && home == path
                        ? translate_layer(call.layer, path)
                        : Setting::map({{"type", text("reuse")}, {"layer", text('/' + home)}});
    layer.set("name", text(call.name));
    std::vector<Setting> layers;
    if (layer["type"]) bind_arguments(with_plain_inputs(call, layers), layer);
    layers.push_back(layer);
    return layers;
  }

  /// In an .h5 file, a user's layer whose config leaves out `trainable` looks like an operator of Keras 3.
  /// But only a layer has a group of weights.
  bool is_layer_without_flags(const Setting& layer, const std::string& prefix) const {
    if (!file_.is_legacy || class_of(layer).ends_with("OpLambda")) return false;
    return file_.version.major == 2 || name_of(layer).empty() ||
           (prefix.empty() && file_.weights->contains("model_weights/" + name_of(layer)));
  }

  /// The call with its inputs as a list of tensors, where they were a dict of a model's inputs or had
  /// constants.
  static Call with_plain_inputs(Call call, std::vector<Setting>& constants) {
    if (call.args.empty()) return call;
    const Setting given = call.args.front();
    std::vector<Setting> inputs;
    if (is_model(call.layer) && given.is_map() && !is_tensor(given)) {
      for (const Setting& input : read_calls(call.layer).inputs) inputs.push_back(given[name_of(input)]);
      if (!std::ranges::all_of(inputs, is_tensor))
        return call;  // the model has a dict of its own, which is sorted alike
    } else if (given.is_list() && std::ranges::any_of(given.items(), is_tensor) &&
               !is_recurrent(type_of(call.layer)) && !is_model(call.layer)) {
      for (const std::string& name : operands_in(given, call.name, constants))
        inputs.push_back(tensor_named(name));
    } else {
      return call;
    }
    call.args.front() = Setting::list(std::move(inputs));
    return call;
  }

  /// A layer of keras.applications.InceptionResNetV2.
  static std::vector<Setting> scaled_sum(const Call& call) {
    const std::vector<std::string> inputs = tensors_in(Setting::list(call.args));
    if (inputs.size() != 2) reject("expected 2 inputs");
    const std::string scaled = call.name + "#scaled";
    return {Setting::map({{"type", text("rescaling")},
                          {"name", text(scaled)},
                          {"inputs", text(inputs[1])},
                          {"scale", call.layer["config"]["scale"]}}),
            Setting::map({{"type", text("add")},
                          {"name", text(call.name)},
                          {"inputs", Setting::list_of({inputs[0], scaled})}})};
  }

  Setting translate_layer(const Setting& layer, const std::string& path) {
    const Setting config = layer["config"];
    if (is_model(layer)) {
      Setting model = translate_graph(read_calls(layer), path + '/');
      // Keras 3 goes by each layer's own flag, which freezing a model sets.
      if (file_.version.major == 2 && config.is_map()) model.set("trainable", as_flag(config["trainable"]));
      return model;
    }
    if (reads_text(layer)) {
      if (!text_layers_.contains(path))
        reject("it must be the only reader of one of the outermost model's inputs");
      return text_layers_.at(path);
    }
    Setting settings = translate_arguments(layer, file_.version, result_.unsupported);
    if (!settings["type"]) return settings;
    for (const char* key : {"layer", "backward_layer"}) {
      if (!config[key]) continue;
      Setting inner = translate_layer(config[key], path + "/layer");
      if (settings["type"].text() == "bidirectional") {
        if (text_or_empty(inner["trainable"]) != text_or_empty(settings["trainable"]))
          result_.unsupported.add_for_training(layer, "only one direction is frozen");
        inner.erase("trainable");
      } else if (file_.version.major == 3 && learns_statistics(inner)) {
        result_.unsupported.add_for_training(
            layer, "batch normalization inside it, which Keras 3 applies to each step apart");
      }
      settings.set(key, inner);
    }
    return settings;
  }

  void bind_arguments(const Call& call, Setting& layer) {
    const std::string type = type_of(call.layer);
    const std::vector<std::string> parameters = parameters_of(type);
    if (call.args.size() > parameters.size())
      reject("it is called with ", call.args.size(), " positional arguments");
    Setting given = Setting::map(call.kwargs.entries());
    for (std::size_t index = 0; index < call.args.size(); ++index)
      given.set(parameters[index], call.args[index]);
    const auto take = [&](std::initializer_list<const char*> keys) {
      std::vector<std::string> names;
      for (const char* key : keys) {
        for (std::string& name : tensors_in(given[key])) names.push_back(std::move(name));
        given.erase(key);
      }
      while (!names.empty() && names.back().empty()) names.pop_back();
      return names;
    };

    std::vector<std::string> inputs = type == "multi_head_attention"
                                          ? take({"query", "value", "key"})
                                          : take({given["sequences"] ? "sequences" : "inputs"});
    std::vector<std::string> masks =
        type == "multi_head_attention" ? take({"query_mask", "value_mask", "key_mask"}) : take({"mask"});
    std::vector<std::string> state = take({"initial_state"});
    if (is_recurrent(type) && inputs.size() > 1) {  // as Keras 2 passes the state
      state.assign(inputs.begin() + 1, inputs.end());
      inputs.resize(1);
    }
    if (type == "multi_head_attention" && masks.size() > inputs.size()) inputs.push_back(inputs.back());
    layer.set("inputs", Setting::list_of(inputs));
    if (!masks.empty()) layer.set("mask", Setting::list_of(masks));
    if (!state.empty()) layer.set("initial_state", Setting::list_of(state));
    for (const std::string& name : take({"attention_mask"})) layer.set("attention_mask", text(name));
    if (file_.version.overrides_training()) given.erase("training");
    for (const auto& [key, value] : given.entries()) {
      if (key == "training" || key == "use_causal_mask" || key == "return_attention_scores") {
        if (value) layer.set(key, as_flag(value));
      } else if (value) {
        result_.unsupported.add(call.layer, cat("it is called with the argument ", key));
      }
    }
  }

  const KerasFile& file_;
  Translation result_;
  std::map<std::string, Setting> text_layers_;  ///< by name
};

}  // namespace

Translation translate(const KerasFile& file) { return Translator(file).run(); }

}  // namespace lockstep::detail::inline libinterop::keras
