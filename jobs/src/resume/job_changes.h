// What a job may change about a model that is already trained.
#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libjobs {

/// How a user trains the changed job all the same.
inline constexpr const char* kStartAgain = "start again with --fresh or another model_dir";

/// Rejects a setting of `job` that gives the weights another meaning than they had in `trained`. Returns a
/// phrase for each that changes only how training goes on, such as the learning rate.
std::vector<std::string> training_changes(const Setting& job, const Setting& trained);

}  // namespace lockstep::detail::inline libjobs
