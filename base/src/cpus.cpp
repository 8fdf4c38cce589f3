#include "lockstep/detail/cpus.h"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

namespace lockstep::detail::inline libbase {
namespace {

/// The most CPUs that Linux can be built for. One cpu_set_t holds only 1024.
constexpr int kMaxCpus = 8192;
using CpuMask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

std::vector<int> cpus_of_thread() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return {0};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

/// The CPUs of OpenMP's places. There are none unless GCC's OpenMP is loaded and binds its threads.
std::vector<int> cpus_of_openmp() {
  void* const library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  const auto places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size_of = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  std::vector<int> cpus;
  for (int place = 0; place < places(); ++place) {
    const std::size_t first = cpus.size();
    cpus.resize(first + size_of(place));
    list(place, cpus.data() + first);
  }
  dlclose(library);
  std::ranges::sort(cpus);
  cpus.erase(std::ranges::unique(cpus).begin(), cpus.end());
  return cpus;
}

}  // namespace

std::vector<int> bound_cpus() {
  std::vector<int> cpus = cpus_of_openmp();
  return cpus.empty() ? cpus_of_thread() : cpus;
}

void unpin_thread(const std::vector<int>& cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
}

int unbound_cpu_count() {
  // A throwaway thread asks for every CPU, and the kernel grants those of its control group that are online.
  std::size_t granted = 0;
  std::thread([&granted] {
    CpuMask all;
    std::memset(all.data(), 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all.data());
    granted = cpus_of_thread().size();
  }).join();
  return static_cast<int>(granted);
}

}  // namespace lockstep::detail::inline libbase
