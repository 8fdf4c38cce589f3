#include "cpu/thread_team.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/denormals.h"
#include "lockstep/detail/cpus.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kSpins = 64;
/// A sleeping thread takes up to 0.1 ms to wake, which is negligible only after a wait this long.
constexpr auto kLongestPolling = 2ms;

thread_local bool in_part = false;

void relax() {
#ifdef __x86_64__
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Lets one thread sleep until another has made a condition true. Without a sleeper it costs no system call.
class Sleeper {
 public:
  template <class Condition>
  void sleep_until(const Condition& holds) {
    for (asleep_ = 1; !holds(); asleep_ = 1) asleep_.wait(1);
    asleep_ = 0;
  }
  void wake() {
    if (asleep_ == 1 && asleep_.exchange(0) == 1) asleep_.notify_one();
  }

 private:
  std::atomic<int> asleep_ = 0;
};

template <class Condition>
bool spin_until(const Condition& holds) {
  for (int spin = 0; spin < kSpins; ++spin, relax()) {
    if (holds()) return true;
  }
  return false;
}

/// Takes a worker off a CPU that another thread wants. Two threads that take turns on one CPU do less than
/// one, since each is often stopped inside a part that its team waits for.
class Backoff {
 public:
  /// Yields, and naps for as long as other threads take much of the CPU. A brief visitor causes a brief nap.
  template <class Condition>
  void yield(const Condition& is_pointless) {
    std::this_thread::yield();
    if (Clock::now() - since_ < kWindow) return;
    if (!has_lost_cpu()) {
      nap_ = {};
      return;
    }
    do {
      nap_ = std::clamp(2 * nap_, kShortestNap, kLongestNap);
      asleep([this] { std::this_thread::sleep_for(nap_); });
      // It tries the CPU before it takes a part. One yield proves nothing, since a thread that wakes is
      // favoured.
      while (Clock::now() - since_ < std::min<Clock::duration>(nap_ / 4, kWindow / 4))
        std::this_thread::yield();
    } while (has_lost_cpu() && !is_pointless());
  }

  /// The time of `sleep` does not count as lost.
  template <class Sleep>
  void asleep(const Sleep& sleep) {
    const Clock::time_point start = Clock::now();
    const auto used = cpu_time();
    sleep();
    since_ += Clock::now() - start;
    used_ += cpu_time() - used;
  }

 private:
  static constexpr Clock::duration kWindow = 2ms, kShortestNap = 250us, kLongestNap = 128ms;

  static std::chrono::nanoseconds cpu_time() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  }

  /// Whether this thread ran for under two thirds of the time since the last call.
  bool has_lost_cpu() {
    const auto elapsed = Clock::now() - since_;
    const auto used = cpu_time() - used_;
    since_ += elapsed;
    used_ += used;
    return 3 * used < 2 * elapsed;
  }

  Clock::duration nap_{};
  Clock::time_point since_ = Clock::now();
  std::chrono::nanoseconds used_ = cpu_time();
};

struct Job {
  PartFunction function;
  int parts;
  std::uint64_t float_mode;  ///< the caller's, so that every thread rounds alike
};

struct alignas(128) Seat {
  std::atomic<const Job*> offer = nullptr;
  Sleeper worker;
};

/// What a caller shares with its workers. The caller runs part 0, and part N is offered at seat N.
class Team {
 public:
  explicit Team(int size) : seats_(size) {}
  int size() const { return static_cast<int>(seats_.size()); }

  void run(const Job& job) {
    jobs_.store(jobs_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    unfinished_.store(job.parts, std::memory_order_relaxed);
    for (int part = 1; part < job.parts; ++part) seats_[part].offer.store(&job, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    for (int part = 1; part < job.parts; ++part) seats_[part].worker.wake();
    if (work_from(0, job)) return;

    const auto is_done = [this] { return unfinished_ == 0; };
    if (spin_until(is_done)) return;
    for (const auto limit = Clock::now() + kLongestPolling; !is_done() && Clock::now() < limit;)
      std::this_thread::yield();
    if (!is_done()) caller_.sleep_until(is_done);
  }

  void serve(int number) {
    Seat& seat = seats_[number];
    const auto is_called = [&] { return seat.offer != nullptr || dismissed_; };
    unsigned jobs_seen = 0;
    for (Backoff backoff; !dismissed_;) {
      if (!spin_until(is_called)) {
        for (const auto limit = Clock::now() + kLongestPolling; !is_called() && Clock::now() < limit;)
          backoff.yield([&] {
            return dismissed_ || std::exchange(jobs_seen, jobs_.load(std::memory_order_relaxed)) == jobs_;
          });
        if (!is_called()) backoff.asleep([&] { seat.worker.sleep_until(is_called); });
      }
      const Job* job = seat.offer.exchange(nullptr);
      if (job == nullptr) continue;
      if (float_mode() != job->float_mode) set_float_mode(job->float_mode);
      if (work_from(number, *job)) caller_.wake();
    }
  }

  void dismiss() {
    dismissed_ = true;
    for (Seat& seat : seats_) seat.worker.wake();
  }

 private:
  /// Runs the part `own`, and then those still on offer. True if that finished the job. The parts count as
  /// finished only at the end, which keeps the job alive while this thread looks at its offers.
  bool work_from(int own, const Job& job) noexcept {
    in_part = true;
    job.function.call(job.function.closure, own);
    int done = 1;
    for (int step = 1; step < job.parts; ++step) {
      const int part = (own + step) % job.parts;
      std::atomic<const Job*>& offer = seats_[part].offer;
      if (offer.load(std::memory_order_relaxed) == nullptr || offer.exchange(nullptr) == nullptr) continue;
      job.function.call(job.function.closure, part);
      ++done;
    }
    in_part = false;
    return unfinished_.fetch_sub(done) == done;
  }

  std::vector<Seat> seats_;
  std::atomic<bool> dismissed_ = false;
  alignas(128) std::atomic<int> unfinished_ = 0;
  std::atomic<unsigned> jobs_ = 0;  ///< so far; a napping worker goes to sleep once they stop coming
  Sleeper caller_;
};

/// The calling thread's team. Its workers are never joined, since a forked child has none to join.
class OwnTeam {
 public:
  OwnTeam() = default;
  OwnTeam(const OwnTeam&) = delete;
  OwnTeam& operator=(const OwnTeam&) = delete;
  ~OwnTeam() { team_->dismiss(); }

  Team& of_at_least(int size) {
    if (team_->size() >= size) return *team_;
    std::exchange(team_, std::make_shared<Team>(size))->dismiss();
    const std::vector<int> cpus =
        bound_cpus();  // a worker may start during any step, which must not allocate
    try {
      for (int number = 1; number < size; ++number) {
        std::thread([team = team_, cpus, number] {
          unpin_thread(cpus);
          team->serve(number);
        }).detach();
      }
    } catch (const std::system_error&) {
      return *team_;  // past the system's limit on threads, the others take the parts of empty seats
    }
    return *team_;
  }

 private:
  std::shared_ptr<Team> team_ = std::make_shared<Team>(1);
};

}  // namespace

void run_parts(int parts, PartFunction function) {
  if (in_part) {
    for (int part = 0; part < parts; ++part) function.call(function.closure, part);
  } else if (parts > 0) {
    thread_local OwnTeam own;
    own.of_at_least(parts).run({function, parts, float_mode()});
  }
}

bool is_in_part() { return in_part; }

}  // namespace lockstep::detail::inline libaccel::cpu
