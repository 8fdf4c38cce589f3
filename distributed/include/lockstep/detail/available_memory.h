#pragma once

#include <cstdint>
#include <filesystem>

namespace lockstep::detail::inline libdistributed {

/// The bytes that this process can still take without swapping, within its own limits and its control
/// groups'.
std::int64_t available_memory(const std::filesystem::path& root = "/");

}  // namespace lockstep::detail::inline libdistributed
