#include "progress_thread.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <csignal>

namespace lockstep::detail::inline libdistributed {
namespace {

using namespace std::chrono_literals;

constexpr auto kInterval = 500us;
/// An MPI call reads one message, and a request completes one or two calls after its last message.
constexpr int kIdlePolls = 3;

/// Since Linux 6.12, a thread with a shorter time slice than the running one gets the CPU as soon as it
/// wakes. Older kernels ignore the request.
void ask_for_short_time_slices() {
  // struct sched_attr, which most C libraries do not declare.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime_ns = 300'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/// With mpi_yield_when_idle, each call of Open MPI would hand the CPU to a kernel for a whole time slice.
class NoYielding {
 public:
  NoYielding() : before_(set(false)) {}
  NoYielding(const NoYielding&) = delete;
  NoYielding& operator=(const NoYielding&) = delete;
  ~NoYielding() { set(before_); }

 private:
  static bool set(bool yield) {
    static const auto setter =
        reinterpret_cast<bool (*)(bool)>(dlsym(RTLD_DEFAULT, "opal_progress_set_yield_when_idle"));
    return setter != nullptr && setter(yield);
  }

  bool before_;
};

}  // namespace

ProgressThread::ProgressThread(AsyncCollectives& collectives, std::mutex& mpi_mutex)
    : collectives_(collectives), mpi_mutex_(mpi_mutex) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level >= MPI_THREAD_SERIALIZED) thread_ = std::thread([this] { run(); });
}

ProgressThread::~ProgressThread() {
  state_ = State::ending;
  state_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void ProgressThread::wake() {
  std::fegetenv(&float_environment_);
  if (state_.exchange(State::polling) == State::idle) state_.notify_one();
}

void ProgressThread::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

void ProgressThread::run() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  ask_for_short_time_slices();
  for (state_.wait(State::idle); state_ != State::ending; state_.wait(State::idle)) {
    std::this_thread::sleep_for(kInterval);
    const std::unique_lock lock(mpi_mutex_, std::try_to_lock);
    if (!lock) continue;  // The thread that holds the mutex is polling.
    try {
      poll();
    } catch (...) {
      failure_ = std::current_exception();
      collectives_.abandon();
    }
    State polling = State::polling;
    if (!collectives_.busy()) state_.compare_exchange_strong(polling, State::idle);
  }
}

void ProgressThread::poll() {
  if (!collectives_.busy()) return;
  const NoYielding no_yielding;
  std::fesetenv(&float_environment_);
  for (int idle_polls = 0; idle_polls < kIdlePolls;) idle_polls = collectives_.advance() ? 0 : idle_polls + 1;
}

}  // namespace lockstep::detail::inline libdistributed
