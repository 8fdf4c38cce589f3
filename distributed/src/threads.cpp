#include "lockstep/detail/threads.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace lockstep::detail::inline libdistributed {
namespace {

std::map<int, int> ranks_per_cpu(const Host& host) {
  std::map<int, int> users;
  for (const CpuSet& cpus : host.ranks) {
    for (const int cpu : cpus) ++users[cpu];
  }
  return users;
}

/// Rounds down, with a tolerance so that three thirds count as 1.
int whole(double cpus) { return static_cast<int>(std::floor(cpus + 1e-6)); }

double cpu_share(const Host& host, const CpuSet& own) {
  const std::map<int, int> users = ranks_per_cpu(host);
  double share = 0;
  for (const int cpu : own) share += 1.0 / users.at(cpu);

  const double ranks = static_cast<double>(host.ranks.size()) + host.unseen_ranks;
  if (host.unseen_ranks > 0) share = std::min(share, host.cpus / ranks);
  if (host.quota) share = std::min(share, *host.quota / ranks);
  return share;
}

}  // namespace

int thread_share(const Host& host, const CpuSet& own) { return std::max(1, whole(cpu_share(host, own))); }

bool is_oversubscribed(const Host& host, const CpuSet& own, int threads) {
  return whole(cpu_share(host, own)) < threads;
}

int idle_cores(const Host& host) {
  if (host.unseen_ranks > 0) return 0;
  const int usable = host.quota ? std::min(host.cpus, whole(*host.quota)) : host.cpus;
  return std::max(0, usable - static_cast<int>(ranks_per_cpu(host).size()));
}

}  // namespace lockstep::detail::inline libdistributed
