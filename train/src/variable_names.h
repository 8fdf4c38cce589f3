#pragma once

#include <string>
#include <vector>

namespace lockstep::detail::inline libtrain {

/// Rejects a name that is not among `known`, and lists the nearest of those.
void require_variable(const std::string& name, const std::vector<std::string>& known);

}  // namespace lockstep::detail::inline libtrain
