#include "launch/stop_requests.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace lockstep::detail::inline libjobs {
namespace {

std::atomic<bool> requested = false;
std::atomic<int> interrupts = 0;

void note(int signal) {
  requested = true;
  if (signal == SIGINT) ++interrupts;
}

}  // namespace

void listen_for_stop_requests() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) std::signal(signal, note);
  if (std::signal(SIGHUP, note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
  std::signal(SIGPIPE, [](int) {});  // Ctrl-C ends a `| tee` first; children would inherit SIG_IGN
  std::signal(SIGCHLD, SIG_DFL);     // were it ignored, no child's exit could be waited for
}

bool stop_is_requested() { return requested; }
bool must_end_at_once() { return interrupts > 1; }

}  // namespace lockstep::detail::inline libjobs
