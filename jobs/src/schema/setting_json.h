#pragma once

#include <nlohmann/json.hpp>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libjobs {

/// The value that a YAML editor sees in unquoted text.
inline nlohmann::ordered_json scalar_of(const std::string& text) {
  const auto parsed = nlohmann::ordered_json::parse(text, nullptr, false);
  return parsed.is_number() || parsed.is_boolean() ? parsed : nlohmann::ordered_json(text);
}

/// Of a default value, in which a map is always empty.
inline nlohmann::ordered_json json_of(const Setting& value) {
  if (value.is_scalar()) return scalar_of(value.text());
  if (value.is_map()) return nlohmann::ordered_json::object();
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Setting& item : value.items()) list.push_back(json_of(item));
  return list;
}

}  // namespace lockstep::detail::inline libjobs
