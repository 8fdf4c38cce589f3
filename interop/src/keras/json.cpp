#include "keras/json.h"

#include <nlohmann/json.hpp>

namespace lockstep::detail::inline libinterop {
namespace {

using Json = nlohmann::json;

constexpr int kDeepest = 100;

/// The plain value inside one of Keras's wrappers, or null if `value` is none.
const Json* inside(const Json& value) {
  if (!value.is_object() || !value.contains("class_name")) return nullptr;
  const Json& kind = value["class_name"];
  if (kind != "__tuple__" && kind != "TensorShape" && kind != "__numpy__" && kind != "__tensor__")
    return nullptr;
  if (value.contains("items")) return &value["items"];
  return value.contains("config") && value["config"].contains("value") ? &value["config"]["value"] : nullptr;
}

Setting converted(const Json& wrapped, const Place& place, int depth) {
  if (depth > kDeepest) reject("the JSON is nested more than ", kDeepest, " deep");
  const Json* plain = inside(wrapped);
  const Json& value = plain != nullptr ? *plain : wrapped;
  if (value.is_null()) return Setting::null(place);
  if (value.is_array()) {
    std::vector<Setting> items;
    for (const Json& item : value) items.push_back(converted(item, place, depth + 1));
    return Setting::list(std::move(items), place);
  }
  if (value.is_object()) {
    std::vector<Setting::Entry> entries;
    for (const auto& [key, item] : value.items())
      entries.emplace_back(key, converted(item, {.key = key}, depth + 1));
    return Setting::map(std::move(entries), place);
  }
  return Setting::scalar(value.is_string() ? value.get<std::string>() : value.dump(), place);
}

}  // namespace

Setting parse_json(std::string_view text) {
  try {
    return converted(Json::parse(text), {}, 0);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    reject("it is not valid JSON:", message.substr(message.find(']') + 1, 200));
  }
}

std::string text_or_empty(const Setting& value) { return value.is_scalar() ? value.text() : ""; }

namespace keras {

std::vector<Setting> flattened(const Setting& value) {
  if (!value.is_list()) return {value};
  std::vector<Setting> scalars;
  for (const Setting& item : value.items()) {
    for (Setting& scalar : flattened(item)) scalars.push_back(std::move(scalar));
  }
  return scalars;
}

std::string class_of(const Setting& value) {
  return value.is_map() ? text_or_empty(value["class_name"]) : "";
}

}  // namespace keras
}  // namespace lockstep::detail::inline libinterop
