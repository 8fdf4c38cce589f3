#include "keras/lookups.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "keras/arguments.h"
#include "keras/calls.h"
#include "keras/classes.h"
#include "keras/json.h"
#include "keras/weights.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

using Texts = std::vector<std::string>;

Setting with_vocabularies_from(Setting model, const KerasFile& file, const std::string& folder) {
  if (!is_model(model) || !model["config"].is_map()) return model;
  std::map<std::string, int> counts;
  std::vector<Setting> layers = layers_of(model);
  for (Setting& layer : layers) {
    const std::string kind = snake_case(class_of(layer));
    const int count = counts[kind]++;
    const std::string own = cat(folder, file.layer_group, '/', kind, count == 0 ? "" : cat('_', count), '/');
    layer = with_vocabularies_from(layer, file, own);
    const auto vocabulary = file.texts.find(own + "vocabulary.txt");
    if (vocabulary == file.texts.end()) continue;
    Setting config = layer["config"];
    config.set("vocabulary", Setting::list_of(split_at(vocabulary->second, '\n')));
    layer.set("config", config);
  }
  Setting config = model["config"];
  config.set("layers", Setting::list(std::move(layers)));
  model.set("config", config);
  return model;
}

/// Rejects an argument that is set, and is none of `allowed`.
std::string require_among(const Setting& config, const char* key, const Texts& allowed) {
  const Setting value = config[key];
  if (value && std::ranges::count(allowed, value.is_scalar() ? value.text() : "?") == 0)
    reject(argument_text(key, value));
  return text_or_empty(value);
}

/// Without the mask and the unknown tokens, with which a vocabulary may start.
Texts known_values(const Setting& config, const Setting& mask, const std::string& unknown) {
  if (!config["vocabulary"].is_list())
    reject("the file does not hold its vocabulary; save the model as .keras");
  for (const char* key : {"invert", "sparse", "ragged", "pad_to_max_tokens"})
    require_among(config, key, {"false"});
  Texts values = config["vocabulary"].texts();
  auto first = values.begin();
  if (mask && first != values.end() && *first == mask.text()) ++first;
  values.erase(values.begin(),
               std::find_if(first, values.end(), [&](const std::string& value) { return value != unknown; }));
  return values;
}

/// The vocabulary is `values` in the order of their ids. A text without tokens is all padding.
std::string word_tokenizer(nlohmann::json all, const Texts& values, const nlohmann::json& unknown,
                           std::int64_t length, std::int64_t padding) {
  nlohmann::json ids = nlohmann::json::object();
  for (std::int64_t id = 0; const std::string& value : values) ids[value] = id++;
  if (ids.size() != values.size()) reject("its vocabulary has a value twice");
  all["model"] = {{"type", "WordLevel"}, {"vocab", ids}, {"unk_token", unknown}};
  all["added_tokens"] = nlohmann::json::array();
  all["post_processor"] = nullptr;
  all["truncation"] = {{"max_length", length}};
  all["padding"] = {{"strategy", {{"Fixed", length}}}, {"pad_id", padding}};
  return json_line(all);
}

ImportedModel::Input vectorized_input(std::string name, const Setting& config) {
  require_among(config, "output_mode", {"int"});
  require_among(config, "ngrams", {});
  require_among(config, "encoding", {"utf-8"});
  const std::string standardize =
      require_among(config, "standardize", {"lower_and_strip_punctuation", "lower", "strip_punctuation"});
  if (require_among(config, "split", {"whitespace"}).empty()) reject("split = None");
  if (!config["output_sequence_length"])
    reject("output_sequence_length = None, by which a text's length depends on its batch");
  const std::int64_t length =
      schema::positive().at_most(1 << 20).check(config["output_sequence_length"]).integer();
  nlohmann::json steps = nlohmann::json::array();
  if (standardize.starts_with("lower")) steps.push_back({{"type", "AsciiLowercase"}});
  if (standardize.ends_with("punctuation")) steps.push_back({{"type", "StripAsciiPunctuation"}});
  Texts values = known_values(config, Setting::scalar(""), "[UNK]");
  values.insert(values.begin(), {"", "[UNK]"});
  return {std::move(name),
          DType::int32,
          {length},
          word_tokenizer({{"normalizer", {{"type", "Sequence"}, {"normalizers", steps}}},
                          {"pre_tokenizer", {{"type", "AsciiWhitespaceSplit"}}}},
                         values, "[UNK]", length, 0)};
}

/// All of a StringLookup's values, in the order of their ids.
Texts numbered_strings(const Setting& config) {
  const std::string mode = require_among(config, "output_mode", {"int", "one_hot", "multi_hot", "count"});
  require_among(config, "encoding", {"utf-8"});
  if (mode != "int") require_among(config, "mask_token", {});
  Texts values = known_values(config, config["mask_token"], config["oov_token"].text());
  if (require_among(config, "num_oov_indices", {"0", "1"}) != "0")
    values.insert(values.begin(), config["oov_token"].text());
  if (config["mask_token"]) values.insert(values.begin(), config["mask_token"].text());
  return values;
}

ImportedModel::Input looked_up_input(std::string name, const Setting& config) {
  const Texts values = numbered_strings(config);
  const std::string unknown = config["oov_token"].text();
  const auto id_of = [&](const std::string& value) {
    return std::ranges::find(values, value) - values.begin();
  };
  const std::int64_t count = std::ssize(values);
  // With no id for unknown values, that of an empty text is past the last, and so an error where it is used.
  return {std::move(name),
          DType::int32,
          {1},
          word_tokenizer({{"normalizer", nullptr}, {"pre_tokenizer", nullptr}}, values,
                         id_of(unknown) < count ? nlohmann::json(unknown) : nlohmann::json(), 1,
                         id_of("") < count ? id_of("") : id_of(unknown))};
}

}  // namespace

Setting with_vocabularies(const KerasFile& file) {
  return with_vocabularies_from(file.model, file, "assets/");
}

bool reads_text(const Setting& layer) {
  return (class_of(layer) == "TextVectorization" || class_of(layer) == "StringLookup") && is_built_in(layer);
}

ImportedModel::Input text_input(std::string name, const Setting& layer) {
  return (class_of(layer) == "StringLookup" ? looked_up_input : vectorized_input)(std::move(name),
                                                                                  layer["config"]);
}

Setting text_layer(const Setting& layer, bool is_scalar) {
  const Setting config = layer["config"];
  const auto of_type = [](const char* type) { return Setting::map({{"type", Setting::scalar(type)}}); };
  if (class_of(layer) != "StringLookup") return of_type("identity");
  const std::string mode = config["output_mode"].text();
  if (is_scalar && mode != "int" && mode != "one_hot")
    reject("on strings without an axis, it joins the whole batch");
  Setting settings = of_type(mode == "int" ? "reshape" : "category_encoding");
  if (mode == "int") {
    settings.set("target_shape", Setting::list_of(Texts(is_scalar ? 0 : 1, "1")));
  } else {
    settings.set("num_tokens", Setting::scalar(cat(numbered_strings(config).size())));
    settings.set("output_mode", config["output_mode"]);
  }
  return settings;
}

Setting plain_integer_lookup(Setting config) {
  require_among(config, "oov_method", {"floormod"});
  config.set("vocabulary", Setting::list_of(known_values(config, config["mask_token"],
                                                         text_or_empty(config["oov_token"]))));
  for (const char* key : {"invert", "sparse", "pad_to_max_tokens", "max_tokens", "oov_token", "oov_method",
                          "salt", "vocabulary_dtype", "vocabulary_size"})
    config.erase(key);
  return config;
}

}  // namespace lockstep::detail::inline libinterop::keras
