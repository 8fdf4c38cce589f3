#include "this_process.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>

namespace lockstep::detail::inline libdistributed {

std::optional<int> environment_number(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  int number = -1;
  std::from_chars(text, text + std::strlen(text), number);
  return number < 0 ? std::nullopt : std::optional(number);
}

std::optional<double> cpu_allowance() {
  const std::optional<double> quota = cpu_quota();
  const double allocated = environment_number("SLURM_CPUS_ON_NODE").value_or(0);
  return allocated > 0 ? std::min(allocated, quota.value_or(allocated)) : quota;
}

std::optional<int> requested_threads() {
  const std::optional<int> threads = environment_number("OMP_NUM_THREADS");
  return threads == 0 ? std::nullopt : threads;
}

int threads_to_use(int share) {
  const int threads = requested_threads().value_or(share);
  const int limit = environment_number("OMP_THREAD_LIMIT").value_or(0);
  return limit > 0 ? std::min(threads, limit) : threads;
}

}  // namespace lockstep::detail::inline libdistributed
