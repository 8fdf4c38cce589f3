// What a job may change about a model that is already trained.
#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/setting.h"

namespace lockstep::detail {

/// How a user trains the changed job all the same.
inline constexpr const char* kStartAgain = "start again with --fresh or another model_dir";

/// A resolved job as a run's record keeps it. Files may move, so each path is cut to its last name.
Setting without_folders(const Setting& job);

/// Rejects a setting of `job` that gives the weights another meaning than they had in `trained`. Returns a
/// phrase for each that changes only how training goes on, such as the learning rate.
std::vector<std::string> training_changes(const Setting& job, const Setting& trained);

}  // namespace lockstep::detail
