#pragma once

#include <filesystem>
#include <vector>

namespace lockstep::detail::inline libtables {

/// The file of that very name, else those that match it as a shell pattern, in bytewise order. Rejects a
/// pattern that matches none.
std::vector<std::filesystem::path> matching_files(const std::filesystem::path& pattern);

}  // namespace lockstep::detail::inline libtables
