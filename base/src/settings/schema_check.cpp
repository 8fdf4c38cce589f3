#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <regex>
#include <tuple>
#include <utility>

#include "lockstep/detail/schema.h"
#include "settings/scalars.h"

namespace lockstep::detail::inline libbase {
namespace {

using schema::Field;
using schema::Fields;
using schema::Kind;
using schema::Variant;
using Rules = Schema::Rules;
using Names = std::vector<std::string>;

[[noreturn]] void mismatch(const Schema& schema, const Setting& value, std::string_view hint = "") {
  value.reject("found ", value.summary(), ", expected ", schema.expectation(), hint);
}

bool has(const Names& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

// Every key of a record, or of any variant of a tagged one.
Names known_keys(const Rules& rules) {
  Names keys = names_of(rules.fields);
  for (const Variant& variant : rules.variants) {
    for (const Field& field : rules.fields_of(variant)) {
      if (!has(keys, field.name)) keys.push_back(field.name);
    }
  }
  return keys;
}

bool takes_form(const Rules& rules, const Setting& value) {
  switch (rules.kind) {
    case Kind::list: return value.is_list();
    case Kind::map_of:
    case Kind::record:
    case Kind::tagged: return value.is_map();
    case Kind::either: return static_cast<bool>(value);
    default: return value.is_scalar();
  }
}

bool within_bounds(const Rules& rules, long double value) {
  const auto& lower = rules.lower;
  const auto& upper = rules.upper;
  return (!lower || (lower->inclusive ? value >= lower->value : value > lower->value)) &&
         (!upper || (upper->inclusive ? value <= upper->value : value < upper->value));
}

bool within_size(const Rules& rules, std::size_t size) {
  return rules.min_size <= size && size <= rules.max_size;
}

std::string check_integer(const Schema& schema, const Setting& value) {
  const auto integer = parse_integer(value.text());
  if (integer && within_bounds(schema.rules(), *integer)) return cat(*integer);
  const bool huge = !integer && std::abs(parse_number(value.text()).value_or(0)) >= 0x1p63;
  mismatch(schema, value, huge ? " that fits in 64 bits" : "");
}

std::string check_number(const Schema& schema, const Setting& value) {
  const auto number = parse_number(value.text());
  if (!number || !within_bounds(schema.rules(), *number)) mismatch(schema, value);
  return cat(*number);
}

std::string check_choice(const Names& words, const Setting& value) {
  if (!has(words, value.text()))
    value.reject("unknown value ", value.summary(), "; ", suggest(value.text(), words));
  return value.text();
}

/// OWNER/NAME, perhaps with @REVISION, and without the extension of a model's file.
bool is_hub_name(const std::string& text) {
  constexpr std::size_t kLongest = 256;
  if (text.size() > kLongest || text.find("..") != std::string::npos) return false;
  return std::regex_match(text, std::regex(R"(\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?)")) &&
         !std::regex_search(text, std::regex(R"(\.(onnx|keras|h5|safetensors|lockstep|pth?|bin)$)"));
}

std::string check_path(const Schema& schema, const Setting& value) {
  namespace fs = std::filesystem;
  std::string text = value.text();
  if (text.empty() || text.find('\0') != std::string::npos) mismatch(schema, value);
  // No shell expands the tilde in a file, or in `data.train.path=~/data`.
  if (const char* home = std::getenv("HOME"); home != nullptr && text.starts_with("~/"))
    text.replace(0, 1, home);
  const fs::path path = fs::absolute(fs::path(value.place().folder) / text).lexically_normal();
  if (std::error_code ignored;
      schema.rules().takes_hub_name && is_hub_name(text) && !fs::exists(path, ignored))
    return text;
  return path.has_filename() ? path : path.parent_path();
}

Setting check_list(const Schema& schema, const Setting& value) {
  if (!within_size(schema.rules(), value.items().size())) mismatch(schema, value);
  std::vector<Setting> items;
  for (const Setting& item : value.items()) items.push_back(schema.rules().element->check(item));
  return Setting::list(std::move(items), value.place());
}

Setting check_map_of(const Schema& schema, const Setting& value) {
  std::vector<Setting::Entry> entries;
  for (const auto& [key, entry] : value.entries()) {
    if (entry) entries.emplace_back(key, schema.rules().element->check(entry));
  }
  if (!within_size(schema.rules(), entries.size())) {
    value.reject("found a map of ", counted(std::ssize(entries), "key"), ", expected ", schema.expectation());
  }
  return Setting::map(std::move(entries), value.place());
}

// `owner` says whose keys they are, where that depends on a tag.
void check_keys(const Names& known, const Setting& value, std::string_view owner = "") {
  for (const auto& [key, entry] : value.entries()) {
    if (has(known, key)) continue;
    // `{units:3}` is one key with no value.
    const bool unspaced = !entry && key.find(':') != std::string::npos;
    entry.reject("unknown key '", key, '\'', owner, "; ",
                 unspaced ? "expected a space after the colon" : suggest(key, known));
  }
}

Setting default_at(const Setting& value, const Place& place) {
  if (value.is_scalar()) return Setting::scalar(value.text(), place);
  if (value.is_map()) return Setting::map({}, place);
  std::vector<Setting> items;
  for (const Setting& item : value.items()) items.push_back(default_at(item, place.item(items.size())));
  return Setting::list(std::move(items), place);
}

Setting check_record(const Fields& fields, const Setting& value, std::string_view owner = "") {
  // Unknown keys come first, since a missing key is most often a misspelt one.
  check_keys(names_of(fields), value, owner);
  std::vector<Setting::Entry> entries;
  for (const Field& field : fields) {
    Setting entry = value[field.name];
    if (!entry && field.default_value) entry = default_at(field.default_value, entry.place());
    if (entry) {
      entries.emplace_back(field.name, field.schema.check(entry));
    } else if (field.required) {
      entry.reject("missing; expected ", field.schema.expectation());
    }
  }
  return Setting::map(std::move(entries), value.place());
}

Setting check_tagged(const Rules& rules, const Setting& value) {
  const Names names = names_of(rules.variants);
  const Setting tag = value[rules.tag];
  if (!tag) {
    check_keys(known_keys(rules), value);
    tag.reject("missing; expected one of: ", join(names));
  }
  const std::string name = schema::choice(names).check(tag).text();
  const Variant& variant = *std::ranges::find(rules.variants, name, &Variant::name);
  return check_record(rules.fields_of(variant), value, cat(" for ", rules.tag, ' ', name));
}

// Ranks a map's alternatives by: the tag is present, then how many keys match, then the schema is tagged.
std::tuple<bool, int, bool> match_score(const Rules& rules, const Setting& value) {
  const Names known = known_keys(rules);
  int key_score = 0;
  for (const Setting::Entry& entry : value.entries()) {
    const auto is_near = [&](const std::string& key) { return resembles(entry.first, key); };
    if (has(known, entry.first)) {
      key_score += 3;
    } else if (rules.kind == Kind::map_of) {
      key_score += 2;
    } else if (std::ranges::any_of(known, is_near)) {
      key_score += 1;
    }
  }
  const bool tagged = rules.kind == Kind::tagged;
  return {tagged && value[rules.tag], key_score, tagged};
}

Setting check_either(const Schema& schema, const Setting& value) {
  std::vector<Schema> candidates = schema.rules().alternatives;
  std::erase_if(candidates, [&](const Schema& candidate) { return !takes_form(candidate.rules(), value); });
  if (candidates.empty()) mismatch(schema, value);
  if (candidates.size() == 1) return candidates.front().check(value);
  if (value.is_map()) {
    const auto score_of = [&](const Schema& candidate) { return match_score(candidate.rules(), value); };
    return std::ranges::max_element(candidates, {}, score_of)->check(value);
  }
  for (const Schema& candidate : candidates) {
    try {
      return candidate.check(value);
    } catch (const InputError&) {
      continue;  // The message below covers every candidate.
    }
  }
  mismatch(schema, value);
}

}  // namespace

Setting Schema::check(const Setting& value) const {
  if (!takes_form(*rules_, value)) mismatch(*this, value);
  const auto scalar = [&](std::string text) { return Setting::scalar(std::move(text), value.place()); };
  switch (rules_->kind) {
    case Kind::integer: return scalar(check_integer(*this, value));
    case Kind::number: return scalar(check_number(*this, value));
    case Kind::boolean: return scalar(value.boolean() ? "true" : "false");
    case Kind::path: return scalar(check_path(*this, value));
    case Kind::choice: return scalar(check_choice(rules_->words, value));
    case Kind::list: return check_list(*this, value);
    case Kind::map_of: return check_map_of(*this, value);
    case Kind::record: return check_record(rules_->fields, value);
    case Kind::tagged: return check_tagged(*rules_, value);
    case Kind::either: return check_either(*this, value);
    case Kind::text: break;
  }
  return value;
}

}  // namespace lockstep::detail::inline libbase
