#include <fstream>
#include <string>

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

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  const auto consider = [&](const fs::path& group) {
    const std::optional<double> quota = quota_of(group);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  };

  // Lines read ID:CONTROLLERS:PATH, with no controllers in version 2.
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container may see its own group mounted at the top, and none of the folders on its path.
    fs::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    consider(group);
    for (const fs::path& name : fs::path(path).relative_path()) consider(group /= name);
  }
  return tightest;
}

}  // namespace lockstep::detail::inline libdistributed
