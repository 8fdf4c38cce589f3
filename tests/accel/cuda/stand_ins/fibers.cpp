// Runs a kernel's blocks one after another. A thread runs until it ends or reaches a barrier, where its fiber
// waits for the others.

#include <ucontext.h>

#include <algorithm>
#include <cfenv>
#include <exception>
#include <utility>

#include "machine.h"

struct Coordinates {  // NOLINT(misc-use-internal-linkage): the kernels declare it too
  unsigned x;
};

extern "C" {
Coordinates threadIdx, blockIdx;
}

namespace stand_in {
namespace {

constexpr std::size_t kMaxThreads = 1024, kMaxArguments = 512, kStackBytes = std::size_t{64} << 10;

struct Scheduler {
  std::byte* stacks = new (std::nothrow) std::byte[kMaxThreads * kStackBytes];
  std::array<ucontext_t, kMaxThreads> fibers;
  ucontext_t home;
  ucontext_t* running = nullptr;
  std::vector<ucontext_t*> at_barrier;

  const Kernel* kernel = nullptr;
  const std::vector<std::uint64_t>* arguments = nullptr;
  unsigned threads = 0, started = 0;
  bool reverse = false;
  std::exception_ptr failure;
};

Scheduler scheduler;

void run_threads() {
  std::fesetenv(FE_DFL_ENV);  // the CPU back end flushes denormals, and a GPU does not
  std::array<std::uint64_t, kMaxArguments> arguments;
  std::ranges::copy(*scheduler.arguments, arguments.begin());
  try {
    while (scheduler.started < scheduler.threads) {
      const unsigned turn = scheduler.started++;
      threadIdx.x = scheduler.reverse ? scheduler.threads - 1 - turn : turn;
      scheduler.kernel->entry(arguments.data());
    }
  } catch (const Violation&) {
    scheduler.failure = std::current_exception();
  }
}

void resume(ucontext_t* fiber) {
  scheduler.running = fiber;
  swapcontext(&scheduler.home, fiber);
  if (scheduler.failure) std::rethrow_exception(std::exchange(scheduler.failure, {}));
}

void start_fiber(std::size_t index) {
  ucontext_t& fiber = scheduler.fibers[index];
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = scheduler.stacks + index * kStackBytes, .ss_size = kStackBytes};
  fiber.uc_link = &scheduler.home;
  makecontext(&fiber, run_threads, 0);
  resume(&fiber);
}

void run_block() {
  scheduler.started = 0;
  scheduler.at_barrier.clear();
  for (std::size_t index = 0; scheduler.started < scheduler.threads; ++index) start_fiber(index);
  while (!scheduler.at_barrier.empty()) {
    if (scheduler.at_barrier.size() != scheduler.threads)
      throw Violation("only some threads reached a barrier");
    for (ucontext_t* fiber : std::exchange(scheduler.at_barrier, {})) resume(fiber);
  }
}

void check(const std::byte* address, std::size_t bytes, Access access) {
  if (address >= scheduler.stacks && address < scheduler.stacks + kMaxThreads * kStackBytes) return;
  if (address >= scheduler.kernel->image_begin && address < scheduler.kernel->image_end) return;
  const std::size_t alignment = std::min<std::size_t>(bytes & -bytes, 16);
  if (reinterpret_cast<std::uintptr_t>(address) % alignment != 0) throw Violation("a misaligned access");
  if (!is_pinned(address, bytes)) touch(address, bytes, access);
}

}  // namespace

void run_kernel(const Kernel& kernel, unsigned blocks, unsigned threads,
                const std::vector<std::uint64_t>& arguments) {
  if (arguments.size() > kMaxArguments) throw Violation("too many parameters");
  scheduler.kernel = &kernel;
  scheduler.arguments = &arguments;
  scheduler.threads = threads;
  scheduler.reverse = setting("STAND_IN_THREAD_ORDER") == "reverse";
  for (unsigned block = 0; block < blocks; ++block) {
    blockIdx.x = scheduler.reverse ? blocks - 1 - block : block;
    run_block();
  }
}

}  // namespace stand_in

// Kernels are compiled with -fsanitize=kernel-address, which calls these before each access.
#define HOOKS(kind, access)                                                                \
  void __asan_##kind##1_noabort(const std::byte* at) { stand_in::check(at, 1, access); }   \
  void __asan_##kind##2_noabort(const std::byte* at) { stand_in::check(at, 2, access); }   \
  void __asan_##kind##4_noabort(const std::byte* at) { stand_in::check(at, 4, access); }   \
  void __asan_##kind##8_noabort(const std::byte* at) { stand_in::check(at, 8, access); }   \
  void __asan_##kind##16_noabort(const std::byte* at) { stand_in::check(at, 16, access); } \
  void __asan_##kind##N_noabort(const std::byte* at, std::size_t bytes) {                  \
    stand_in::check(at, bytes, access);                                                    \
  }

extern "C" {
HOOKS(load, stand_in::Access::read)
HOOKS(store, stand_in::Access::write)

void stand_in_barrier() {
  using stand_in::scheduler;
  const unsigned thread = threadIdx.x;
  scheduler.at_barrier.push_back(scheduler.running);
  swapcontext(scheduler.running, &scheduler.home);
  threadIdx.x = thread;
}
}
