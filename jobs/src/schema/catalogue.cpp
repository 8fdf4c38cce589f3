#include <nlohmann/json.hpp>

#include "keys/data_keys.h"
#include "lockstep/detail/layer_graph.h"
#include "schema/job_reference.h"
#include "schema/job_schema.h"
#include "schema/setting_json.h"
#include "types/column_keys.h"
#include "types/head_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

/// Stops at a map, since layers nest without end.
nlohmann::ordered_json outline_of(const Schema& schema) {
  using schema::Kind;
  const Schema::Rules& rules = schema.rules();
  switch (rules.kind) {
    case Kind::integer: return "integer";
    case Kind::number: return "number";
    case Kind::boolean: return "boolean";
    case Kind::text: return "text";
    case Kind::path: return "path";
    case Kind::choice: return {{"choice", rules.words}};
    case Kind::list: return {{"list", outline_of(*rules.element)}};
    case Kind::either: break;
    default: return "map";
  }
  nlohmann::ordered_json outline;
  for (const Schema& alternative : rules.alternatives) outline["either"].push_back(outline_of(alternative));
  return outline;
}

nlohmann::ordered_json entries_of(const schema::Fields& fields) {
  nlohmann::ordered_json entries = nlohmann::ordered_json::object();
  for (const schema::Field& field : fields) {
    nlohmann::ordered_json& entry = entries[field.name] = {
        {"value", outline_of(field.schema)}, {"doc", field.doc}, {"required", field.required}};
    if (field.default_value) entry["default"] = json_of(field.default_value);
  }
  return entries;
}

/// The types of a tagged record, or of the first such among alternatives.
nlohmann::ordered_json family_of(const Schema& schema) {
  const Schema::Rules& rules = schema.rules();
  for (const Schema& alternative : rules.alternatives) {
    if (alternative.rules().kind == schema::Kind::tagged) return family_of(alternative);
  }
  nlohmann::ordered_json family;
  for (const schema::Variant& variant : rules.variants) {
    family[variant.name] = entries_of(rules.fields_of(variant));
    family[variant.name].erase(rules.tag);
  }
  return family;
}

}  // namespace

std::string job_catalogue() {
  const Schema job = any_job_schema();
  const auto key = [&](const char* name) { return job.field(Setting::map(), name)->schema; };
  nlohmann::ordered_json traits;
  for (const auto& [variant, type] : estimator_types())
    traits[variant.name] = {{"reads_table", type->reads_table()}, {"is_generative", type->is_generative()}};
  return nlohmann::ordered_json{{"sections",
                                 {{"job", entries_of(job.rules().fields)},
                                  {"train", entries_of(key("train").rules().fields)},
                                  {"eval", entries_of(key("eval").rules().fields)}}},
                                {"estimators", family_of(key("estimator"))},
                                {"traits_of_estimators", traits},
                                {"formats", family_of(dataset_schema())},
                                {"layers", family_of(layer_schema())},
                                {"losses", family_of(loss_schema())},
                                {"optimizers", family_of(optimizer_schema())},
                                {"schedules", family_of(learning_rate_schema())},
                                {"initializers", family_of(initializer_schema())},
                                {"regularizers", family_of(regularizer_schema())},
                                {"columns", family_of(*feature_columns_schema().element())},
                                {"heads", family_of(*head_schema().rules().alternatives.back().element())}}
      .dump();
}

}  // namespace lockstep::detail::inline libjobs
