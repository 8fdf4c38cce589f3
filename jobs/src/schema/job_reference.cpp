#include "schema/job_reference.h"

#include <algorithm>

#include "schema/job_schema.h"

namespace lockstep::detail::inline libjobs {
namespace {

using schema::Kind;

/// Shorter than Schema::expectation(), which would spell out every key of every variant.
std::string values_of(const Schema& schema) {
  const Schema::Rules& rules = schema.rules();
  std::vector<std::string> parts;
  switch (rules.kind) {
    case Kind::choice: return cat('`', join(rules.words, "`, `"), '`');
    case Kind::list: return "a list";
    case Kind::map_of:
    case Kind::record: return "a map";
    case Kind::tagged: return cat("a map with a `", rules.tag, '`');
    case Kind::either: break;
    default: return schema.expectation();
  }
  for (const Schema& alternative : rules.alternatives) {
    if (std::string text = values_of(alternative); std::ranges::count(parts, text) == 0)
      parts.push_back(std::move(text));
  }
  return join(parts, ", or ");
}

std::string default_of(const schema::Field& field) {
  if (field.default_value.is_scalar()) return cat('`', field.default_value.text(), '`');
  if (field.default_value.is_list()) return cat("`[", join(field.default_value.texts()), "]`");
  return field.required ? "required" : "";
}

/// The record that a key holds, or may hold in place of a shorter form; null if there is none.
const Schema::Rules* record_in(const Schema::Rules& rules) {
  if (rules.kind == Kind::record) return &rules;
  const Schema::Rules* found = nullptr;
  for (const Schema& alternative : rules.alternatives) {
    if (alternative.rules().kind == Kind::tagged) return nullptr;
    if (alternative.rules().kind == Kind::record) found = &alternative.rules();
  }
  return found;
}

std::string rows_of(const schema::Fields& fields, const std::string& prefix) {
  std::string rows;
  for (const schema::Field& field : fields) {
    const std::string key = prefix + field.name;
    const bool is_section = prefix.empty() && field.schema.rules().kind == Kind::record;
    if (!is_section)
      rows += cat("| `", key, "` | ", values_of(field.schema), " | ", default_of(field), " | ", field.doc,
                  " |\n");
    if (const Schema::Rules* record = record_in(field.schema.rules()))
      rows += rows_of(record->fields, key + '.');
  }
  return rows;
}

}  // namespace

std::string job_key_table() {
  const Schema job = any_job_schema();
  return "| Key | Value | Default | Meaning |\n|---|---|---|---|\n" + rows_of(job.rules().fields, "");
}

}  // namespace lockstep::detail::inline libjobs
