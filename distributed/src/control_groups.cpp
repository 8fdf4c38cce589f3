#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/detail/available_memory.h"
#include "lockstep/detail/threads.h"

namespace lockstep::detail::inline libdistributed {
namespace {

namespace fs = std::filesystem;

/// No limit reads "max" in version 2 and -1 in version 1.
std::optional<double> quota_of(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream version2(group / "cpu.max"); version2) {
    version2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

/// Empty if the file is missing, or reads "max".
std::optional<std::int64_t> number_in(const fs::path& file) {
  std::int64_t number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

/// The number after a word of the file, or 0.
std::int64_t number_after(const fs::path& file, const std::string& key) {
  std::ifstream words(file);
  std::int64_t number = 0;
  for (std::string word; words >> word;) {
    if (word == key && words >> number) break;
  }
  return number;
}

/// This process's group for a controller, and those above it.
std::vector<fs::path> groups_of(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> groups;
  // Lines read ID:CONTROLLERS:PATH, with no controllers in version 2.
  std::ifstream lines(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    if (!controllers.empty() && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    // A container may see its own group mounted at the top, and none of the folders on its path.
    groups.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const fs::path& name : fs::path(path).relative_path()) groups.push_back(groups.back() / name);
  }
  return groups;
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  for (const fs::path& group : groups_of(root, "cpu")) {
    const std::optional<double> quota = quota_of(group);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

std::int64_t available_memory(const fs::path& root) {
  std::int64_t available = number_after(root / "proc/meminfo", "MemAvailable:") * 1024;
  for (const fs::path& group : groups_of(root, "memory")) {
    const std::optional<std::int64_t> used_in_version1 = number_in(group / "memory.usage_in_bytes");
    std::int64_t used =
        used_in_version1 ? *used_in_version1 : number_in(group / "memory.current").value_or(0);
    // The kernel drops these pages before it refuses others.
    for (const char* cached : {"active_file", "inactive_file"})
      used -= number_after(group / "memory.stat", std::string(used_in_version1 ? "total_" : "") + cached);
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (const std::optional<std::int64_t> limit = number_in(group / file))
        available = std::min(available, *limit - std::max<std::int64_t>(used, 0));
    }
  }
  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), std::pair(RLIMIT_DATA, "VmData:")}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      available = std::min(available, static_cast<std::int64_t>(limit.rlim_cur) -
                                          number_after(root / "proc/self/status", key) * 1024);
    }
  }
  return std::max<std::int64_t>(available, 0);
}

}  // namespace lockstep::detail::inline libdistributed
