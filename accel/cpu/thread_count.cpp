#include "cpu/thread_count.h"

#include <omp.h>

#include <algorithm>
#include <future>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {

int granted_threads(int wanted) {
  // oneDNN uses one thread inside an active parallel region, even if OpenMP allows nesting.
  if (omp_in_parallel() != 0 || omp_get_max_active_levels() == 0) return 1;
  return std::min(wanted, omp_get_thread_limit());
}

ThreadCountGuard::ThreadCountGuard(int threads)
    : previous_threads_(omp_get_max_threads()), previous_dynamic_(omp_get_dynamic()) {
  omp_set_num_threads(threads);
  omp_set_dynamic(0);
}

ThreadCountGuard::~ThreadCountGuard() {
  omp_set_num_threads(previous_threads_);
  omp_set_dynamic(previous_dynamic_);
}

int thread_count() { return omp_get_max_threads(); }

void run_with_threads(int threads, const std::function<void()>& work) {
  const auto run = [&] {
    if (granted_threads(threads) != threads)
      fail("a kernel was planned for ", threads, " threads, but OpenMP grants ", granted_threads(threads));
    const ThreadCountGuard count_guard(threads);
    work();
  };
  if (granted_threads(threads) == threads) return run();
  // The host program's parallel region limits this thread's count. A new thread is in no region.
  std::async(std::launch::async, run).get();
}

}  // namespace lockstep::detail::inline libaccel::cpu
