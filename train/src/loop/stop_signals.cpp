#include "loop/stop_signals.h"

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace lockstep::detail::inline libtrain {
namespace {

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

void pass_on(const struct sigaction& action, int number, siginfo_t* info, void* context) {
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

// Only SIGINT escalates: a scheduler and mpirun may both send SIGTERM, and mean one request.
void note(int number, siginfo_t* info, void* context) {
  if (number == SIGINT && interrupted.exchange(true)) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
    return;
  }
  signalled = true;
  for (const Caught& entry : caught) {
    if (entry.number == number) pass_on(entry.previous, number, info, context);
  }
}

}  // namespace

StopSignals::StopSignals() {
  const std::scoped_lock lock(users_mutex);
  if (users++ > 0) return;
  signalled = interrupted = false;
  struct sigaction action = {};
  action.sa_sigaction = note;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (Caught& entry : caught) sigaction(entry.number, &action, &entry.previous);
}

StopSignals::~StopSignals() {
  const std::scoped_lock lock(users_mutex);
  if (--users > 0) return;
  for (const Caught& entry : caught) {
    struct sigaction current = {};
    sigaction(entry.number, nullptr, &current);
    if (current.sa_sigaction == note) sigaction(entry.number, &entry.previous, nullptr);
  }
}

bool StopSignals::received() { return signalled.load(std::memory_order_relaxed); }

}  // namespace lockstep::detail::inline libtrain
