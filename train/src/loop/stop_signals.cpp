#include "loop/stop_signals.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>

namespace lockstep::detail::inline libtrain {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLatestSignal{5};

struct Caught {
  int number;
  struct sigaction previous = {};
};

// Handlers belong to the process, in which several threads may be training.
std::mutex users_mutex;
int users = 0;
std::array<Caught, 3> caught = {{{SIGINT}, {SIGTERM}, {SIGUSR1}}};
std::atomic<bool> signalled = false;
std::atomic<bool> interrupted = false;
bool expects_late_signal = false;
std::atomic<Clock::rep> late_until = 0;

void act_by_default(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void absorb_late(int number) {
  if (Clock::now().time_since_epoch().count() > late_until ||
      (number == SIGINT && interrupted.exchange(true)))
    act_by_default(number);
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void pass_on(const struct sigaction& action, int number, siginfo_t* info, void* context) {
  if (!has_handler(action)) return;
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

// Only SIGINT escalates: a scheduler and mpirun may both send SIGTERM, and mean one request. A program with
// a handler of its own, such as an interpreter, decides for itself what a second one means.
void note(int number, siginfo_t* info, void* context) {
  const struct sigaction& previous = std::ranges::find(caught, number, &Caught::number)->previous;
  if (number == SIGINT && interrupted.exchange(true) && !has_handler(previous)) return act_by_default(SIGINT);
  signalled = true;
  pass_on(previous, number, info, context);
}

}  // namespace

StopSignals::StopSignals() {
  const std::scoped_lock lock(users_mutex);
  if (users++ > 0) return;
  signalled = interrupted = expects_late_signal = false;
  struct sigaction action = {};
  action.sa_sigaction = note;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (Caught& entry : caught) {
    sigaction(entry.number, &action, &entry.previous);
    if (entry.previous.sa_handler == absorb_late) entry.previous.sa_handler = SIG_DFL;
  }
}

StopSignals::~StopSignals() {
  const std::scoped_lock lock(users_mutex);
  if (--users > 0) return;
  late_until = (Clock::now() + kLatestSignal).time_since_epoch().count();
  for (const Caught& entry : caught) {
    struct sigaction current = {};
    sigaction(entry.number, nullptr, &current);
    if (current.sa_sigaction != note) continue;
    if (expects_late_signal && entry.previous.sa_handler == SIG_DFL) {
      std::signal(entry.number, absorb_late);
    } else {
      sigaction(entry.number, &entry.previous, nullptr);
    }
  }
}

void StopSignals::expect_late_signal() {
  const std::scoped_lock lock(users_mutex);
  expects_late_signal = true;
}

bool StopSignals::received() { return signalled.load(std::memory_order_relaxed); }

}  // namespace lockstep::detail::inline libtrain
