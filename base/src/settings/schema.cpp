// Building schemas, and putting them into words.
#include "lockstep/detail/schema.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lockstep::detail::inline libbase {
namespace {

using schema::Bound;
using schema::Kind;

Schema with_bound(Schema::Rules rules, std::optional<Bound> Schema::Rules::* side, Bound bound) {
  if (rules.kind != Kind::integer && rules.kind != Kind::number) fail("only a numeric schema has bounds");
  rules.*side = bound;
  return Schema(std::move(rules));
}

// Whole bounds are written out, where number_text would give "1e+05".
std::string bound_text(double value) {
  const bool whole = value == std::trunc(value) && std::abs(value) < 1e18;
  return whole ? cat(static_cast<std::int64_t>(value)) : cat(value);
}

std::string range_text(const Schema::Rules& rules) {
  std::string text;
  if (rules.lower)
    text += cat(rules.lower->inclusive ? " of at least " : " above ", bound_text(rules.lower->value));
  if (rules.upper) {
    const char* const at_most = rules.lower ? " at most " : " of at most ";
    text += cat(rules.lower ? " and" : "", rules.upper->inclusive ? at_most : " below ",
                bound_text(rules.upper->value));
  }
  return text;
}

std::string size_text(const Schema::Rules& rules, std::string_view noun) {
  const auto count = [&](std::size_t size) { return counted(static_cast<std::int64_t>(size), noun); };
  if (rules.max_size == Schema::kAnySize)
    return rules.min_size == 0 ? "" : cat(" of at least ", count(rules.min_size));
  if (rules.min_size == rules.max_size) return cat(" of ", count(rules.max_size));
  return cat(" of ", rules.min_size, " to ", count(rules.max_size));
}

Setting parse_default(std::string_view text) {
  if (text == "{}") return Setting::map();
  if (!text.starts_with('[') || !text.ends_with(']')) return Setting::scalar(std::string(text));
  std::vector<Setting> items;
  for (std::size_t start = text.find_first_not_of("[ "); start + 1 < text.size();) {
    const std::size_t end = text.find_first_of(",]", start);
    items.push_back(Setting::scalar(std::string(text.substr(start, end - start))));
    start = std::min(text.find_first_not_of(' ', end + 1), text.size());
  }
  return Setting::list(std::move(items));
}

}  // namespace

Schema::Schema(Rules rules) : rules_(std::make_shared<const Rules>(std::move(rules))) {}

Schema Schema::at_least(double bound) const { return with_bound(*rules_, &Rules::lower, {bound, true}); }
Schema Schema::above(double bound) const { return with_bound(*rules_, &Rules::lower, {bound, false}); }
Schema Schema::at_most(double bound) const { return with_bound(*rules_, &Rules::upper, {bound, true}); }
Schema Schema::below(double bound) const { return with_bound(*rules_, &Rules::upper, {bound, false}); }

Schema Schema::sized(std::size_t min, std::size_t max) const {
  if (!rules_->element) fail("only a list or map_of schema has a size");
  Rules changed = *rules_;
  changed.min_size = min;
  changed.max_size = max;
  return Schema(std::move(changed));
}

const schema::Field* Schema::field(const Setting& map, std::string_view name) const {
  const auto named = [&](const schema::Fields& fields) {
    const auto found = std::ranges::find(fields, name, &schema::Field::name);
    return found == fields.end() ? nullptr : &*found;
  };
  for (const schema::Variant& variant : rules_->variants) {
    if (map[rules_->tag] == Setting::scalar(variant.name) && named(variant.fields) != nullptr)
      return named(variant.fields);
  }
  for (const Schema& alternative : rules_->alternatives) {
    if (const schema::Field* found = alternative.field(map, name)) return found;
  }
  return named(rules_->fields);
}

const Schema* Schema::element() const {
  for (const Schema& alternative : rules_->alternatives) {
    if (const Schema* found = alternative.element()) return found;
  }
  return rules_->element ? &*rules_->element : nullptr;
}

std::string Schema::expectation() const {
  std::vector<std::string> parts;
  switch (rules_->kind) {
    case Kind::integer: return cat("an integer", range_text(*rules_));
    case Kind::number: return cat("a number", range_text(*rules_));
    case Kind::boolean: return "true or false";
    case Kind::text: return "text";
    case Kind::path: return rules_->takes_hub_name ? "a path or a name" : "a path";
    case Kind::choice: return cat("one of: ", join(rules_->words));
    case Kind::list:
      return cat("a list", size_text(*rules_, "item"), " (each ", rules_->element->expectation(), ')');
    case Kind::map_of:
      return cat("a map", size_text(*rules_, "key"), " (each value ", rules_->element->expectation(), ')');
    case Kind::record:
      for (const schema::Field& field : rules_->fields) parts.push_back(field.name);
      return parts.empty() ? "an empty map" : cat("a map with keys from: ", join(parts));
    case Kind::tagged:
      for (const schema::Variant& variant : rules_->variants) parts.push_back(variant.name);
      return cat("a map whose '", rules_->tag, "' is one of: ", join(parts));
    case Kind::either:
      for (const Schema& alternative : rules_->alternatives) parts.push_back(alternative.expectation());
      break;
  }
  return join(parts, "; or ");
}

schema::Fields Schema::Rules::fields_of(const schema::Variant& variant) const {
  schema::Fields all = {schema::required(tag, schema::choice({variant.name}), variant.doc)};
  all.insert(all.end(), variant.fields.begin(), variant.fields.end());
  for (const schema::Field& common : fields) {
    if (std::ranges::count(all, common.name, &schema::Field::name) == 0) all.push_back(common);
  }
  return all;
}

namespace schema {

Schema integer() { return Schema({.kind = Kind::integer}); }
Schema number() { return Schema({.kind = Kind::number}); }
Schema boolean() { return Schema({.kind = Kind::boolean}); }
Schema text() { return Schema({.kind = Kind::text}); }
Schema path() { return Schema({.kind = Kind::path}); }
Schema path_or_hub_name() { return Schema({.kind = Kind::path, .takes_hub_name = true}); }
Schema choice(std::vector<std::string> words) {
  return Schema({.kind = Kind::choice, .words = std::move(words)});
}
Schema list(Schema item) { return Schema({.kind = Kind::list, .element = std::move(item)}); }
Schema map_of(Schema value) { return Schema({.kind = Kind::map_of, .element = std::move(value)}); }
Schema record(Fields fields) { return Schema({.kind = Kind::record, .fields = std::move(fields)}); }

Schema tagged(std::string tag, std::vector<Variant> variants, Fields common) {
  return Schema({.kind = Kind::tagged,
                 .fields = std::move(common),
                 .tag = std::move(tag),
                 .variants = std::move(variants)});
}

Schema either(std::vector<Schema> alternatives) {
  // Nested ones are flattened, so that every alternative has one form.
  std::vector<Schema> flat;
  for (Schema& alternative : alternatives) {
    if (const Schema::Rules& rules = alternative.rules(); rules.kind == Kind::either) {
      flat.insert(flat.end(), rules.alternatives.begin(), rules.alternatives.end());
    } else {
      flat.push_back(std::move(alternative));
    }
  }
  return Schema({.kind = Kind::either, .alternatives = std::move(flat)});
}

Field required(std::string name, Schema schema, std::string doc) {
  return {std::move(name), std::move(schema), std::move(doc), true};
}

Field optional(std::string name, Schema schema, std::string doc) {
  return {std::move(name), std::move(schema), std::move(doc)};
}

Field defaulted(std::string name, Schema schema, std::string_view default_text, std::string doc) {
  return {std::move(name), std::move(schema), std::move(doc), false, parse_default(default_text)};
}

}  // namespace schema
}  // namespace lockstep::detail::inline libbase
