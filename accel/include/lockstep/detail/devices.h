#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libaccel {

std::vector<std::string> device_names();
/// The name without the number that picks one of several FPGAs.
std::string device_kind(std::string_view name);

/// The back ends behind a device name, computing on `threads` threads of the host.
Target make_target(std::string_view device, int threads, Rank rank = {}, CompileOptions options = {});

}  // namespace lockstep::detail::inline libaccel
