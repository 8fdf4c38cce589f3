// Building messages, without the compile time of <format> or <sstream>.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lockstep/error.h"

namespace lockstep::detail::inline libbase {

/// The shortest text that reads back as the same number.
std::string number_text(double value);
std::string number_text(float value);
std::string rounded_text(double value, int significant_digits);
std::string bytes_text(std::int64_t bytes);
/// Formats a list as "[28, 28]".
std::string list_text(const std::vector<std::int64_t>& numbers);
/// Formats a count with its noun: "1 row", "2 rows".
std::string counted(std::int64_t count, std::string_view noun);

template <class T>
void append(std::string& text, const T& value) {
  if constexpr (std::is_convertible_v<T, std::string_view> || std::is_same_v<T, char>) {
    text += value;
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    text += number_text(value);
  } else if constexpr (std::is_same_v<T, std::vector<std::int64_t>>) {
    text += list_text(value);
  } else if constexpr (requires { value.string(); }) {
    text += value.string();
  } else {
    text += to_string(value);
  }
}

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += before;
    append(text, item);
    before = separator;
  }
  return text;
}

/// Like join(), but of more than `limit` items it shows the first, and then "and 3 more".
std::string abridged(std::vector<std::string> items, std::size_t limit, std::string_view separator = ", ");
/// The parts between the separators. An empty text has none.
std::vector<std::string> split_at(std::string_view text, char separator);

/// The `name` of each item.
template <class Range>
std::vector<std::string> names_of(const Range& items) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

/// A value of nlohmann_json on one line. Bytes that are not UTF-8 become U+FFFD.
template <class Json>
std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Whether one word could be a misspelling of the other.
bool resembles(std::string_view word, std::string_view other);
/// The end of a message about an unknown word: the nearest known one if any is close, and then all of them.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

/// Throws an InputError, for a fault in what the user gave.
template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  throw InputError(cat(parts...));
}

/// Throws an Error, for a failure that is not the user's.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(cat(parts...));
}

/// Runs `work`, and puts `place` before the message of any InputError from it.
template <class Work>
auto located(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject(place, ": ", error.what());
  }
}

}  // namespace lockstep::detail::inline libbase
