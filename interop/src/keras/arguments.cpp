#include "keras/arguments.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "keras/classes.h"
#include "keras/json.h"
#include "keras/lookups.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

/// Arguments that only affect how Keras computes, or how it initializes weights that the file already has.
constexpr std::array kIgnored = {"name", "seed", "unroll", "implementation", "fused", "synchronized",
                                 "autocast", "flash_attention", "batch_input_shape", "input_shape",
                                 "input_dim", "input_length", "query_shape", "key_shape", "value_shape",
                                 "renorm_momentum", "rng_type", "lora_alpha", "projection_dim",
                                 // The layer that wraps them translates these.
                                 "layer", "backward_layer"};

/// For arguments that we lack, the value at which they do nothing.
constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kNeutral = {
    {{"data_format", "channels_last"},
     {"stateful", "false"},
     {"time_major", "false"},
     {"renorm", "false"},
     {"rms_scaling", "false"},
     {"use_gate", "false"},
     {"softmax_robust_masking", "false"},
     {"pad_to_aspect_ratio", "false"},
     {"sparse", "false"},
     {"groups", "1"},
     {"attention_axes", "1"}}};

std::string letters_of(std::string name) {
  std::erase(name, '_');
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name;
}

const schema::Variant* variant_for(const Setting& layer) {
  static const Schema layers = layer_schema();
  const std::string letters = letters_of(class_of(layer));
  if (!is_built_in(layer)) return nullptr;
  const auto& variants = layers.rules().variants;
  const auto found = std::ranges::find_if(
      variants, [&](const schema::Variant& variant) { return letters_of(variant.name) == letters; });
  return found == variants.end() ? nullptr : &*found;
}

std::vector<std::string> texts_of(const Setting& value) {
  std::vector<std::string> texts;
  for (const Setting& item : flattened(value)) texts.push_back(text_or_empty(item));
  return texts;
}

bool has_only_l1_l2(const Setting& config) {
  const auto is_term = [](const Setting::Entry& entry) { return entry.first == "l1" || entry.first == "l2"; };
  return !config.entries().empty() && std::ranges::all_of(config.entries(), is_term);
}

class ArgumentTranslator {
 public:
  ArgumentTranslator(const Setting& layer, const schema::Variant& variant, Version version,
                     Unsupported& unsupported)
      : layer_(layer), variant_(variant), version_(version), unsupported_(unsupported) {}

  Setting run() {
    const Setting config =
        variant_.name == "integer_lookup" ? plain_integer_lookup(layer_["config"]) : layer_["config"];
    set("type", variant_.name);
    if (variant_.name == "random_contrast") settings_.set("value_range", Setting::list_of({"0", "255"}));
    if (variant_.name == "random_crop") translate_crop_outside_training();
    if (variant_.name == "gru") set("reset_after", "false");  // where the file is older than the argument
    for (const auto& [key, value] : config.entries()) {
      if (!value) {
        translate_none(key);
      } else if (!key.ends_with("_initializer") && !translate_special(key, value) &&
                 !translate_for_images(key, value)) {
        translate_plain(key, value);
      }
    }
    return settings_;
  }

 private:
  void set(std::string_view key, std::string text) { settings_.set(key, Setting::scalar(std::move(text))); }
  bool takes(const std::string& key) const {
    return std::ranges::count(variant_.fields, key, &schema::Field::name) > 0;
  }

  /// Handles the arguments for which None does not mean Lockstep's default.
  void translate_none(const std::string& key) {
    if (key == "merge_mode") set(key, "none");
    if (key.ends_with("activation") && takes(key)) set(key, "linear");
    if (key == "axis" && variant_.name == "normalization") settings_.set(key, Setting::list());
  }

  bool translate_special(const std::string& key, const Setting& value) {
    if (key == "dtype") {
      check_precision(value.is_map() ? text_or_empty(value["config"]["name"]) : value.text());
    } else if (key == "trainable") {
      settings_.set(key, as_flag(value));
    } else if (key.ends_with("_constraint")) {
      unsupported_.add_for_training(layer_, argument_text(key, value), name_of(layer_));
    } else if (key.ends_with("_regularizer")) {
      translate_regularizer(key, value);
    } else if (key.ends_with("activation") && takes(key)) {
      translate_activation(key, value);
    } else if (key == "noise_shape" || (key == "output_shape" && variant_.name == "einsum_dense")) {
      std::vector<std::string> sizes = texts_of(value);
      std::ranges::replace(sizes, "", "-1");
      settings_.set(key, Setting::list_of(sizes));
    } else if (key == "mean" || key == "variance") {
      settings_.set(key, Setting::list(flattened(value), value.place()));
    } else if (key == "alpha" && variant_.name == "leaky_relu") {
      settings_.set("negative_slope", value);
    } else if (key == "causal" && variant_.name == "attention") {
      settings_.set("use_causal_mask", value);
    } else if (key == "interpolation" && text_or_empty(value) == "bilinear" &&
               version_.resizes_from_corners()) {
      unsupported_.add(layer_, "interpolation = bilinear before Keras 2.4");
    } else {
      return false;
    }
    return true;
  }

  void translate_crop_outside_training() {
    if (version_.crops_erratically())
      unsupported_.add(layer_, "its result outside training, in this release of Keras");
    set("outside_training", version_.before({3, 6}) ? "resize" : "keep");
  }

  bool translate_for_images(const std::string& key, const Setting& value) {
    const bool resizes = variant_.name == "resizing";
    if (key == "fill_value" || (key == "fill_mode" && resizes)) {
      if (!resizes && text_or_empty(layer_["config"]["fill_mode"]) == "constant" && value.number() != 0)
        unsupported_.add_for_training(layer_, argument_text(key, value));
    } else if (key == "factor" && variant_.name == "random_contrast") {
      const std::vector<double> ends = value.numbers();  // how far below 1, and how far above
      settings_.set(key, Setting::list_of({cat(-ends.at(0)), cat(ends.back())}));
    } else if (key == "interpolation" && resizes && text_or_empty(value) == "bicubic" &&
               text_or_empty(as_flag(layer_["config"]["antialias"])) != "true") {
      unsupported_.add(layer_, "interpolation = bicubic without antialias");
    } else {
      return false;
    }
    return true;
  }

  void translate_plain(const std::string& key, const Setting& value) {
    const auto* neutral =
        std::ranges::find(kNeutral, key, &std::pair<std::string_view, std::string_view>::first);
    if (takes(key) && !value.is_map()) {
      const schema::Kind kind =
          std::ranges::find(variant_.fields, key, &schema::Field::name)->schema.rules().kind;
      settings_.set(key, kind == schema::Kind::boolean ? as_flag(value) : value);
    } else if (std::ranges::count(kIgnored, key) == 0 &&
               (neutral == kNeutral.end() ||
                join(texts_of(neutral->second == "false" ? as_flag(value) : value)) != neutral->second)) {
      unsupported_.add(layer_, argument_text(key, value));
    }
  }

  /// Mixed precision is a choice of speed, and its weights are float32.
  void check_precision(const std::string& policy) {
    if (policy != "float32" && !policy.starts_with("mixed_") && !policy.starts_with("int"))
      unsupported_.add(layer_, "dtype = " + policy);
    if (policy.find("_from_") != std::string::npos) unsupported_.add(layer_, "the quantisation " + policy);
  }

  void translate_regularizer(const std::string& key, const Setting& value) {
    const std::string kind = class_of(value);
    const bool known = (kind == "L1" || kind == "L2" || kind == "L1L2") && !is_custom(value) &&
                       has_only_l1_l2(value["config"]);
    if (!known || (key != "activity_regularizer" && !takes(key)))
      return unsupported_.add_for_training(layer_, argument_text(key, value));
    Setting penalty = Setting::map({{"type", Setting::scalar("l1_l2")}});
    for (const char* term : {"l1", "l2"})
      penalty.set(term, value["config"][term] ? value["config"][term] : Setting::scalar("0"));
    settings_.set(key, penalty);
  }

  void translate_activation(const std::string& key, const Setting& value) {
    if (value.is_map() && class_of(value) != "function") {
      Setting function = translate_arguments(value, version_, unsupported_);
      function.erase("trainable");
      return settings_.set(key, function);
    }
    const std::string module = value.is_map() ? text_or_empty(value["module"]) : "keras";
    const std::string name = text_or_empty(value.is_map() ? value["config"] : value);
    if (!is_in_package(module, "keras") && !is_in_package(module, "tensorflow"))
      return unsupported_.add(layer_, cat(key, " = the function ", name));
    // Unlike keras.activations.gelu, keras.ops.gelu is approximate by default.
    if (name == "gelu" && is_in_package(module, "keras.ops")) return set(key, "approximate_gelu");
    set(key, name == "hard_sigmoid" && version_.major == 2 ? "keras2_hard_sigmoid" : name);
  }

  const Setting& layer_;
  const schema::Variant& variant_;
  Version version_;
  Unsupported& unsupported_;
  Setting settings_ = Setting::map();
};

std::string about_layer(const Setting& layer, std::string_view what) {
  return cat("layer '", name_of(layer), "' (", class_of(layer), "): ", what);
}

}  // namespace

void Unsupported::add(const Setting& layer, std::string_view what) {
  always.push_back(about_layer(layer, what));
}

void Unsupported::add_for_training(const Setting& layer, std::string_view what, std::string weights_of) {
  in_training.push_back({about_layer(layer, what), std::move(weights_of)});
}

Setting as_flag(const Setting& value) {
  const std::string text = text_or_empty(value);
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) == 0) return value;
  return Setting::scalar(value.number() != 0 ? "true" : "false", value.place());
}

std::string argument_text(const std::string& key, const Setting& value) {
  if (value.is_list()) return cat(key, " = [", join(texts_of(value)), ']');
  return cat(key, " = ", value.is_map() ? class_of(value) : value ? value.text() : "None");
}

std::string name_of(const Setting& layer) {
  if (layer["name"]) return layer["name"].text();
  return layer["config"].is_map() ? text_or_empty(layer["config"]["name"]) : "";
}

std::string type_of(const Setting& layer) {
  const schema::Variant* variant = variant_for(layer);
  return variant ? variant->name : "";
}

Setting translate_arguments(const Setting& layer, Version version, Unsupported& unsupported) {
  if (const schema::Variant* variant = variant_for(layer))
    return ArgumentTranslator(layer, *variant, version, unsupported).run();
  unsupported.add(layer, class_of(layer) == "Lambda" ? "it is Python code, which is never run"
                                                     : "this class is not supported");
  return Setting::map();
}

}  // namespace lockstep::detail::inline libinterop::keras
