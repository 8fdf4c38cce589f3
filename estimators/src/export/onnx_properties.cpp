#include "export/onnx_properties.h"

#include <array>
#include <nlohmann/json.hpp>

#include "tables/encoding.h"

namespace lockstep::detail {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const NumberScale& scale, const EncodingRule& rule) {
  Json json = {{"fill", scale.fill}};
  if (rule.clip) json["clip"] = {scale.low, scale.high};
  if (!scale.knots.empty()) json["knots"] = scale.knots;
  json["center"] = scale.center;
  json["spread"] = scale.spread;
  return json;
}

Json json_of(const InputEncoding& encoding) {
  constexpr std::array kKinds = {"number", "date", "bucket", "identity", "vocabulary", "hash", "cross"};
  constexpr std::array kForms = {"multi_hot", "ids", "id_weights"};
  constexpr std::array kCombiners = {"sum", "mean", "sqrtn"};
  const EncodingRule& rule = encoding.rule;
  Json json = {{"kind", kKinds.at(static_cast<std::size_t>(rule.kind))}, {"columns", rule.all_keys()}};
  for (const NumberScale& scale : encoding.scales) json["scales"].push_back(json_of(scale, rule));
  if (rule.mark_missing) json["mark_missing"] = true;
  if (!rule.is_categorical()) return json;
  json["form"] = kForms.at(static_cast<std::size_t>(rule.form));
  if (rule.form == EncodingRule::Form::multi_hot)
    json["combiner"] = kCombiners.at(static_cast<std::size_t>(rule.combiner));
  if (rule.split_words) json["words"] = true;
  if (!rule.separators.empty()) json["separator"] = rule.separators;
  if (!rule.weight_key.empty()) json["weight_key"] = rule.weight_key;
  json["id_count"] = encoding.id_count();
  if (!rule.boundaries.empty()) json["boundaries"] = rule.boundaries;
  if (!encoding.vocabulary.empty()) json["vocabulary"] = encoding.vocabulary.names();
  if (encoding.matching.by_spelling) json["by_spelling"] = true;
  if (encoding.matching.any_case && rule.kind == EncodingRule::Kind::vocabulary) json["any_case"] = true;
  if (rule.oov_buckets > 0) json["oov_buckets"] = rule.oov_buckets;
  if (rule.default_id) json["default_id"] = *rule.default_id;
  return json;
}

std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

std::map<std::string, std::string> onnx_properties(const SavedModel& model,
                                                   const std::vector<ModelInput>& features) {
  std::map<std::string, std::string> properties;
  if (!model.class_names.empty()) properties["classes"] = text_of(model.class_names);
  for (const auto& [head, names] : model.head_class_names) properties["classes/" + head] = text_of(names);
  for (const ModelInput& feature : features) {
    if (feature.vocabulary)
      properties[feature.key()] = text_of({{"kind", "text"}, {"words", feature.vocabulary->words()}});
    if (const auto& range = feature.column.pixels) {
      properties[feature.key()] = text_of({{"kind", "pixels"},
                                           {"range", {range->black, range->white}},
                                           {"crop_margin", feature.column.random_crop}});
    }
    if (feature.encoding) properties[feature.key()] = text_of(json_of(*feature.encoding));
  }
  return properties;
}

}  // namespace lockstep::detail
