#pragma once

#include <string>

#include "lockstep/metrics.h"

namespace lockstep::detail {

/// The entries of to_json()'s object, without its braces.
std::string json_entries(const Metrics& metrics);

}  // namespace lockstep::detail
