// What initializers, regularizers, losses, optimizers and schedules share to declare and check arguments.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "lockstep/detail/schema.h"

namespace lockstep::detail::inline liblayers {

void require_not_negative(std::string_view owner, std::string_view name, double value);
void require_positive(std::string_view owner, std::string_view name, double value);
/// Requires a value in [0, 1).
void require_decay(std::string_view owner, std::string_view name, double value);
/// Requires a value in [0, 1].
void require_share(std::string_view owner, std::string_view name, double value);

inline Schema not_negative() { return schema::number().at_least(0); }
/// A number in [0, 1).
inline Schema below_one() { return not_negative().below(1); }

schema::Field real(const char* name, double fallback, const char* doc);
/// A key for a number of 0 or more.
schema::Field amount(const char* name, double fallback, const char* doc);
/// A key for a number in [0, 1].
schema::Field share(const char* name, double fallback, const char* doc);
schema::Field switch_field(const char* name, bool fallback, const char* doc);

template <class Product>
struct RegistryEntry {
  schema::Variant schema;
  std::function<Product(const Setting&)> make;
};
template <class Product>
using Registry = std::vector<RegistryEntry<Product>>;

/// A variant's name, which stands for its defaults, or a map with its `type` and its arguments.
Schema name_or_map(const std::vector<schema::Variant>& variants);
/// Expands a name or a map, as name_or_map() accepts, to a checked map with all defaults.
Setting with_defaults(const std::vector<schema::Variant>& variants, const Setting& settings);

template <class Product>
Product make_from(const Registry<Product>& registry, const Setting& settings) {
  const Setting arguments = with_defaults(schema::variants_of(registry), settings);
  return schema::entry_named(registry, arguments["type"]).make(arguments);
}

}  // namespace lockstep::detail::inline liblayers
