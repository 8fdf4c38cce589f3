#pragma once

#include <ostream>
#include <string_view>

#include "lockstep/detail/yaml.h"

namespace lockstep::detail {

inline Setting parse(std::string_view text) { return parse_yaml(text, "job.yaml", "/jobs"); }

/// How GoogleTest shows a setting.
inline void PrintTo(const Setting& setting, std::ostream* stream) { *stream << to_yaml(setting); }

}  // namespace lockstep::detail
