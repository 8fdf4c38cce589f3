#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "lockstep/detail/devices.h"
#include "schema/job_reference.h"
#include "schema/job_schema.h"
#include "schema/setting_json.h"

namespace lockstep::detail::inline libjobs {
namespace {

using Json = nlohmann::ordered_json;
using schema::Kind;

/// Text such as 100_000 is a number to Lockstep.
Json numeric(const Schema::Rules& rules) {
  Json json = {{"type", {rules.kind == Kind::integer ? "integer" : "number", "string"}},
               {"pattern", R"(^[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9_]+)([eE][-+]?[0-9]+)?$)"}};
  if (rules.lower) json[rules.lower->inclusive ? "minimum" : "exclusiveMinimum"] = rules.lower->value;
  if (rules.upper) json[rules.upper->inclusive ? "maximum" : "exclusiveMaximum"] = rules.upper->value;
  return json;
}

Json choice_of(const std::vector<std::string>& words) {
  Json values = words;
  for (const std::string& word : words) {
    if (const Json value = scalar_of(word); !value.is_string()) values.push_back(value);
  }
  return {{"enum", values}};
}

/// Layers nest, and share most of their keys, so each distinct part is defined once.
class Translation {
 public:
  Json record(const schema::Fields& fields) {
    Json json = {{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
    for (const schema::Field& field : fields) {
      Json& property = json["properties"][field.name] = {{"anyOf", Json::array({reference(field.schema)})}};
      if (!field.doc.empty()) property["description"] = field.doc;
      if (field.default_value) property["default"] = json_of(field.default_value);
      if (field.required) {
        json["required"].push_back(field.name);
      } else {
        property["anyOf"].push_back({{"type", "null"}});
      }
    }
    return json;
  }

  const Json& definitions() const { return definitions_; }

 private:
  Json reference(const Schema& schema) {
    if (const auto known = seen_.find(&schema.rules()); known != seen_.end()) return known->second.second;
    return seen_.try_emplace(&schema.rules(), schema, defined(translate(schema.rules())))
        .first->second.second;
  }

  Json defined(const Json& json) {
    const auto [entry, fresh] = names_.try_emplace(json.dump(), cat('d', names_.size()));
    if (fresh) definitions_[entry->second] = json;
    return {{"$ref", "#/definitions/" + entry->second}};
  }

  Json translate(const Schema::Rules& rules) {
    switch (rules.kind) {
      case Kind::integer:
      case Kind::number: return numeric(rules);
      case Kind::boolean: return {{"type", "boolean"}};
      case Kind::text:
      case Kind::path: return {{"type", {"string", "number", "boolean"}}};
      case Kind::choice: return choice_of(rules.words);
      case Kind::list: return collection(rules, "array", "items", "Items");
      case Kind::map_of: return collection(rules, "object", "additionalProperties", "Properties");
      case Kind::record: return record(rules.fields);
      case Kind::tagged: return tagged(rules);
      case Kind::either: break;
    }
    Json alternatives = Json::array();
    for (const Schema& alternative : rules.alternatives) {
      const Json json = reference(alternative);
      if (std::ranges::count(alternatives, json) == 0) alternatives.push_back(json);
    }
    return {{"anyOf", alternatives}};
  }

  Json collection(const Schema::Rules& rules, const char* type, const char* elements, const char* noun) {
    Json json = {{"type", type}, {elements, reference(*rules.element)}};
    if (rules.min_size > 0) json[cat("min", noun)] = rules.min_size;
    if (rules.max_size != Schema::kAnySize) json[cat("max", noun)] = rules.max_size;
    return json;
  }

  // With if and then, an editor reports the faults of the chosen variant alone.
  Json tagged(const Schema::Rules& rules) {
    Json json = {{"type", "object"}, {"required", {rules.tag}}};
    for (const schema::Variant& variant : rules.variants) {
      json["properties"][rules.tag]["enum"].push_back(variant.name);
      Json chosen = {{"required", {rules.tag}}};
      chosen["properties"][rules.tag]["const"] = variant.name;
      json["allOf"].push_back(defined({{"if", chosen}, {"then", record(rules.fields_of(variant))}}));
    }
    return json;
  }

  /// The schema is kept so that no other gets its address.
  std::map<const Schema::Rules*, std::pair<Schema, Json>> seen_;
  std::map<std::string, std::string> names_;  ///< by the text of the definition
  Json definitions_ = Json::object();
};

}  // namespace

std::string job_json_schema() {
  schema::Fields fields = any_job_schema().rules().fields;
  for (schema::Field& field : fields) {
    // The command line often gives the one, and some estimators have a default for the other.
    if (field.name == "model_dir" || field.name == "optimizer") field.required = false;
  }
  Translation translation;
  Json json = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "A Lockstep job"}};
  json.update(translation.record(fields));
  const Json numbered = {{"type", "string"}, {"pattern", "^fpga(:sim)?:[0-9]+$"}};
  json["properties"]["device"]["anyOf"] = {choice_of(device_names()), numbered, {{"type", "null"}}};
  json["definitions"] = translation.definitions();
  return json.dump() + '\n';
}

}  // namespace lockstep::detail::inline libjobs
