// Reading a scalar's text as a type. Each function gives nothing if the text is not wholly of that type.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lockstep::detail::inline libbase {

std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace lockstep::detail::inline libbase
