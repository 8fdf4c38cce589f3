#pragma once

#include <string>

namespace lockstep::detail::inline libjobs {

/// Checks a usable device and times it, printing a line for each part. Returns whether all checks passed.
bool self_test(const std::string& device);

}  // namespace lockstep::detail::inline libjobs
