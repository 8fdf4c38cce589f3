#pragma once

#include <string_view>

namespace lockstep::detail {

/// Loads the libraries of a command line's `plugins=...`, read as it is for a job.
void load_assigned_plugins(std::string_view assignment);

}  // namespace lockstep::detail
