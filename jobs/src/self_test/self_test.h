#pragma once

#include <functional>
#include <string>
#include <vector>

namespace lockstep::detail::inline libjobs {

/// Throws InputError unless each is a part of the self-test, with or without a precision.
void require_self_test_parts(const std::vector<std::string>& parts);

/// Checks a usable device and times it, and prints a line for each part, or for each of `only` if that has
/// any. Returns whether all checks passed.
bool self_test(const std::string& device, const std::vector<std::string>& only,
               const std::function<void(const std::string&)>& print);

}  // namespace lockstep::detail::inline libjobs
