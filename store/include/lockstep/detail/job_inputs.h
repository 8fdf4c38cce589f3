#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libstore {

/// A file, folder or pattern that is read.
struct InputPath {
  std::filesystem::path path;
  std::string role;  ///< as a message names it, such as "data.train.path"
  bool may_hold_images = false;
};

/// What a resolved job reads, apart from its model directory.
std::vector<InputPath> inputs_of(const Setting& job);

/// Empty if the job has no warm start.
std::filesystem::path warm_start_path(const Setting& job);

/// The paths that exist and match a shell pattern. A part of it that exists stands for itself.
std::vector<std::filesystem::path> existing_matches(const std::filesystem::path& pattern);

/// Whether `path` is `folder` or lies below it, as it is spelt or after following its links.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace lockstep::detail::inline libstore
