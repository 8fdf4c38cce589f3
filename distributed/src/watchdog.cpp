#include "watchdog.h"

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "lockstep/detail/deadline.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdistributed {
namespace {

using namespace std::chrono_literals;

constexpr double kDefaultDeadline = 600;
constexpr std::chrono::duration<double> kTick = 50ms;
/// How long a PollingWait has to notice that it is overdue, before the watchdog ends the process.
constexpr int kGraceTicks = 6;

bool is_duration(double seconds) { return seconds > 0 && std::isfinite(seconds); }

double initial_deadline() {
  const char* text = std::getenv("LOCKSTEP_DEADLINE");
  if (text == nullptr || *text == '\0') return kDefaultDeadline;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != '\0' || !is_duration(seconds)) {
    reject("LOCKSTEP_DEADLINE: expected a positive number of seconds, found '", text, "'");
  }
  return seconds;
}

std::atomic<double>& current_deadline() {
  static std::atomic<double> seconds = initial_deadline();
  return seconds;
}

std::atomic<const char*> stage_name = "start-up";
std::atomic<std::int64_t> stage_number = -1;
std::atomic<int> own_rank = 0;

std::string ranks_text(std::vector<int> ranks) {
  constexpr std::size_t kListed = 8;
  if (ranks.size() == 1) return cat("rank ", ranks.front());
  const std::string rest = ranks.size() > kListed ? cat(" and ", ranks.size() - kListed, " more") : "";
  ranks.resize(std::min(ranks.size(), kListed));
  return cat("ranks ", join(ranks), rest);
}

}  // namespace

/// The watchdog counts ticks instead of reading a clock, so a job that was suspended as a whole can resume.
class Watchdog {
 public:
  static Watchdog& instance() {
    // Never destroyed, because MPI_Finalize is watched at exit.
    static auto* const watchdog = new Watchdog;
    return *watchdog;
  }

  void add(DeadlineGuard* watch) {
    const std::scoped_lock lock(mutex_);
    watches_.push_back(watch);
  }

  void remove(DeadlineGuard* watch) {
    const std::scoped_lock lock(mutex_);
    std::erase(watches_, watch);
  }

 private:
  Watchdog() {
    current_deadline();  // A bad LOCKSTEP_DEADLINE must throw here, and not on the thread.
    std::thread([this] { keep_time(); }).detach();
  }

  [[noreturn]] void keep_time() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (true) {
      std::this_thread::sleep_for(kTick);

      const std::scoped_lock lock(mutex_);
      for (DeadlineGuard* watch : watches_) {
        const double allowed = watch->deadlines_ * deadline() / kTick.count();
        const auto ticks = static_cast<double>(++watch->ticks_);
        watch->overdue_ = ticks > allowed;
        if (ticks > allowed + kGraceTicks) watch->give_up({});
      }
    }
  }

  std::mutex mutex_;
  std::vector<DeadlineGuard*> watches_;
};

DeadlineGuard::DeadlineGuard(const char* operation, int deadlines)
    : operation_(operation), deadlines_(deadlines) {
  Watchdog::instance().add(this);
}

DeadlineGuard::~DeadlineGuard() { Watchdog::instance().remove(this); }

// Exits without MPI_Abort, which needs the launcher. The launcher may be unreachable.
void DeadlineGuard::give_up(const std::vector<int>& late_ranks) const {
  const std::int64_t number = stage_number;
  const std::string message = cat("error: rank ", own_rank.load(), " gave up at ", stage_name.load(),
                                  number < 0 ? "" : cat(' ', number), ": ", operation_,
                                  " passed the deadline of ", deadlines_ * deadline(), " s",
                                  late_ranks.empty() ? "" : ", waiting for " + ranks_text(late_ranks), '\n');
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

double deadline() { return current_deadline(); }

void set_deadline(double seconds) {
  if (!is_duration(seconds)) reject("expected a deadline of more than 0 seconds, found ", seconds);
  current_deadline() = seconds;
}

void set_stage(const char* name, std::int64_t number) {
  stage_name = name;
  stage_number = number;
}

void set_own_rank(int rank) { own_rank = rank; }

}  // namespace lockstep::detail::inline libdistributed
