#include "arguments.h"

#include <cmath>

namespace lockstep::detail::inline liblayers {
namespace {

void require(bool fits, std::string_view owner, std::string_view name, std::string_view range, double value) {
  if (!fits || !std::isfinite(value)) reject(owner, ": expected ", name, ' ', range, ", found ", value);
}

schema::Field number_field(const char* name, const Schema& range, double fallback, const char* doc) {
  return schema::defaulted(name, range, number_text(fallback), doc);
}

}  // namespace

void require_not_negative(std::string_view owner, std::string_view name, double value) {
  require(value >= 0, owner, name, "of 0 or more", value);
}

void require_positive(std::string_view owner, std::string_view name, double value) {
  require(value > 0, owner, name, "above 0", value);
}

void require_decay(std::string_view owner, std::string_view name, double value) {
  require(value >= 0 && value < 1, owner, name, "in [0, 1)", value);
}

void require_share(std::string_view owner, std::string_view name, double value) {
  require(value >= 0 && value <= 1, owner, name, "in [0, 1]", value);
}

schema::Field real(const char* name, double fallback, const char* doc) {
  return number_field(name, schema::number(), fallback, doc);
}

schema::Field amount(const char* name, double fallback, const char* doc) {
  return number_field(name, not_negative(), fallback, doc);
}

schema::Field share(const char* name, double fallback, const char* doc) {
  return number_field(name, not_negative().at_most(1), fallback, doc);
}

schema::Field switch_field(const char* name, bool fallback, const char* doc) {
  return schema::defaulted(name, schema::boolean(), fallback ? "true" : "false", doc);
}

Schema name_or_map(const std::vector<schema::Variant>& variants) {
  return schema::either({schema::choice(names_of(variants)), schema::tagged("type", variants)});
}

Setting with_defaults(const std::vector<schema::Variant>& variants, const Setting& settings) {
  return schema::tagged("type", variants)
      .check(settings.is_scalar() ? Setting::map({{"type", settings}}, settings.place()) : settings);
}

}  // namespace lockstep::detail::inline liblayers
