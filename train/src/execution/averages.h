#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline libtrain {

/// Makes the averages that keep_average() has asked for, and moves each towards its variable.
void update_averages(Trace& trace, const std::vector<std::string>& optimizer_variables);

}  // namespace lockstep::detail::inline libtrain
