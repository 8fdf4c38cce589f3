#include <algorithm>
#include <nlohmann/json.hpp>

#include "describing/preprocessing.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/json.h"
#include "lockstep/detail/tokenizer.h"

namespace lockstep::detail::inline libpretrained {
namespace {

using Json = nlohmann::json;

/// What a tokenizer.json would say for a model of BERT that has only its vocab.txt.
Json word_piece_tokenizer(const std::filesystem::path& vocabulary) {
  Json ids = Json::object(), added = Json::array();
  for (std::int64_t id = 0; const std::string& piece : split_at(read_file(vocabulary), '\n')) {
    if (!piece.empty()) ids[piece.substr(0, piece.find('\r'))] = id;
    ++id;
  }
  for (const char* token : {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}) {
    if (!ids.contains(token)) reject("vocab.txt lacks ", token);
    added.push_back({{"id", ids[token]},
                     {"content", token},
                     {"single_word", false},
                     {"lstrip", false},
                     {"rstrip", false},
                     {"normalized", false}});
  }
  return {{"added_tokens", added},
          {"normalizer",
           {{"type", "BertNormalizer"},
            {"clean_text", true},
            {"handle_chinese_chars", true},
            {"strip_accents", nullptr},
            {"lowercase", true}}},
          {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
          {"post_processor",
           {{"type", "BertProcessing"}, {"cls", {"[CLS]", ids["[CLS]"]}}, {"sep", {"[SEP]", ids["[SEP]"]}}}},
          {"model",
           {{"type", "WordPiece"},
            {"vocab", ids},
            {"unk_token", "[UNK]"},
            {"continuing_subword_prefix", "##"},
            {"max_input_chars_per_word", 100}}}};
}

Json stored_tokenizer(ModelFiles& files) {
  if (const auto file = files.find("tokenizer.json")) return Json::parse(read_file(*file));
  const auto vocabulary = files.find("vocab.txt");
  if (!vocabulary) files.reject_missing("tokenizer.json");
  if (files.may_have("tokenizer_config.json"))
    files.require("tokenizer_config.json");  // it has the letter case
  return word_piece_tokenizer(*vocabulary);
}

/// As in Transformers, tokenizer_config.json has the last word.
void apply_overrides(Json& tokenizer, const Setting& overrides) {
  const std::string kind = text_or_empty(overrides["tokenizer_class"]);
  if (kind.find("Japanese") != std::string::npos || text_or_empty(overrides["do_basic_tokenize"]) == "false")
    reject("its tokenizer, ", kind, ", splits words in a way that is not supported");
  if (text_or_empty(overrides["truncation_side"]) == "left" ||
      text_or_empty(overrides["padding_side"]) == "left")
    reject("its tokenizer cuts or pads on the left, which is not supported");
  Json &normalizer = tokenizer["normalizer"], &splitter = tokenizer["pre_tokenizer"];
  for (const auto& [key, own] : {std::pair("do_lower_case", "lowercase"),
                                 {"strip_accents", "strip_accents"},
                                 {"tokenize_chinese_chars", "handle_chinese_chars"}}) {
    if (overrides[key] && normalizer.contains(own)) normalizer[own] = overrides[key].boolean();
  }
  if (overrides["add_prefix_space"] && splitter.contains("trim_offsets"))
    splitter["add_prefix_space"] = overrides["add_prefix_space"].boolean();
}

std::int64_t padding_id_in(const Json& tokenizer) {
  for (const Json& token : tokenizer.at("added_tokens")) {
    if (token.at("content") == "[PAD]" || token.at("content") == "<pad>") return token.at("id");
  }
  for (const char* token : {"[PAD]", "<pad>"}) {
    if (const Json& ids = tokenizer.at("model").at("vocab"); ids.contains(token)) return ids.at(token);
  }
  reject("its tokenizer has neither [PAD] nor <pad>");
}

/// RoBERTa and MPNet number their positions from after the padding's id.
std::int64_t token_limit(const Setting& config, const Setting& overrides, const Setting& sentences) {
  const std::string family = text_or_empty(config["model_type"]);
  double limit = config["max_position_embeddings"] ? config["max_position_embeddings"].number() : 512;
  if (family.ends_with("roberta") || family == "camembert" || family == "mpnet") limit -= 2;
  const Setting stated =
      sentences["max_seq_length"] ? sentences["max_seq_length"] : overrides["model_max_length"];
  return static_cast<std::int64_t>(std::clamp(stated ? std::min(stated.number(), limit) : limit, 0.0, 1e6));
}

std::string pooling_in(const Setting& settings) {
  std::vector<std::string> modes = settings["pooling_mode"].texts();
  for (const auto& [key, value] : settings.entries()) {
    if (key.starts_with("pooling_mode_") && value.boolean())
      modes.push_back(key.substr(std::string("pooling_mode_").size()));
  }
  const std::string mode = join(modes, " and ");
  if (mode == "cls" || mode == "cls_token") return "first";
  if (mode == "mean" || mode == "mean_tokens") return "mean";
  if (mode == "max" || mode == "max_tokens") return "max";
  reject("the pooling '", mode, "' is not supported");
}

/// Sets the `pooling` and `normalize` of sentence-transformers' modules. Without any, it too takes the mean.
void add_sentence_modules(ModelFiles& files, Setting& text) {
  const Setting modules = files.settings("modules.json");
  text.set("pooling", Setting::scalar(!modules && files.may_have("modules.json") ? kUnknownPooling : "mean"));
  for (const Setting& module : modules.items()) {
    const std::string type = module["type"].text().substr(module["type"].text().rfind('.') + 1),
                      folder = module["path"].text();
    if (type == "Pooling") {
      files.require(folder + "/config.json");
      text.set("pooling", Setting::scalar(pooling_in(files.settings(folder + "/config.json"))));
    } else if (type == "Normalize") {
      text.set("normalize", Setting::scalar("true"));
    } else if (type != "Transformer" || !folder.empty()) {
      reject("modules.json: the module ", type, " in '", folder, "' is not supported");
    }
  }
  const Setting own = modules ? files.settings("config_sentence_transformers.json") : Setting();
  for (const char* key : {"default_prompt_name", "truncate_dim"}) {
    if (own[key]) reject("config_sentence_transformers.json: its ", key, " is not supported");
  }
}

}  // namespace

Setting describe_text(ModelFiles& files, const Setting& config) {
  const Setting overrides = files.settings("tokenizer_config.json"),
                sentences = files.settings("sentence_bert_config.json");
  const std::int64_t limit = token_limit(config, overrides, sentences);
  Setting text = Setting::map({{"limit", Setting::scalar(cat(limit))}});
  add_sentence_modules(files, text);
  try {
    Json all = stored_tokenizer(files);
    apply_overrides(all, overrides);
    if (text_or_empty(sentences["do_lower_case"]) == "true")
      all["normalizer"] = {{"type", "Sequence"},
                           {"normalizers", {{{"type", "Lowercase"}}, all["normalizer"]}}};
    all["truncation"] = {
        {"max_length", limit}, {"strategy", "LongestFirst"}, {"stride", 0}, {"direction", "Right"}};
    all["padding"] = {{"strategy", "BatchLongest"}, {"pad_id", padding_id_in(all)},
                      {"pad_type_id", 0},           {"pad_token", "[PAD]"},
                      {"direction", "Right"},       {"pad_to_multiple_of", nullptr}};
    const Tokenizer tokenizer(json_line(all));
    text.set("padding_id", Setting::scalar(cat(tokenizer.padding_id())));
    text.set("tokenizer", Setting::scalar(tokenizer.definition()));
  } catch (const Json::exception& error) {
    reject("its tokenizer is damaged: ", std::string_view(error.what()).substr(0, 200));
  }
  return text;
}

}  // namespace lockstep::detail::inline libpretrained
