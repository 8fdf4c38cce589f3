#include "this_process.h"

#include <sched.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace lockstep::detail::inline libdistributed {
namespace {

/// The most CPUs that Linux can be built for. One cpu_set_t holds only 1024.
constexpr int kMaxCpus = 8192;
using Mask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

}  // namespace

std::optional<int> environment_number(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  int number = -1;
  std::from_chars(text, text + std::strlen(text), number);
  return number < 0 ? std::nullopt : std::optional(number);
}

std::optional<int> requested_threads() {
  const std::optional<int> threads = environment_number("OMP_NUM_THREADS");
  return threads == 0 ? std::nullopt : threads;
}

CpuSet bound_cpus() {
  Mask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return {0};
  CpuSet cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

int unbound_cpu_count() {
  // A throwaway thread asks for every CPU, and the kernel grants those of its control group that are online.
  std::size_t granted = 0;
  std::thread([&granted] {
    Mask all;
    std::memset(all.data(), 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all.data());
    granted = bound_cpus().size();
  }).join();
  return static_cast<int>(granted);
}

}  // namespace lockstep::detail::inline libdistributed
