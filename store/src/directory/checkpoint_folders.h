// Where checkpoints lie in a model directory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string_view>

namespace lockstep::detail::inline libstore {

inline constexpr const char* kCheckpoints = "checkpoints";
inline constexpr const char* kManifest = "manifest.pb";
inline constexpr const char* kVariables = "variables.safetensors";
inline constexpr std::string_view kPrefix = "step-";

/// Newest first.
using FoldersByStep = std::map<std::int64_t, std::filesystem::path, std::greater<>>;
FoldersByStep folders_by_step(const std::filesystem::path& checkpoints);

}  // namespace lockstep::detail::inline libstore
