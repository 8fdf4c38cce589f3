#include "launch/hosts.h"

#include <algorithm>
#include <csignal>
#include <list>
#include <span>
#include <thread>

#include "launch/stop_requests.h"
#include "launch/stopwatch.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libjobs {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kProbesAtOnce = 32;
constexpr auto kBetweenTries = 500ms;
constexpr const char* kAnswer = "lockstep-host-answers";

std::optional<std::int64_t> total_slots(const Hosts& hosts) {
  std::int64_t total = 0;
  for (const Host& host : hosts) {
    if (!host.slots) return std::nullopt;
    total += *host.slots;
  }
  return total;
}

/// An mpirun that runs `echo` on one host. Its output is the answer, since its exit code may lie.
class Probe {
 public:
  Probe(const Host& host, const Mpirun& mpirun)
      : host_(host), command_(mpirun.command({host}, folder_, 1, {"echo", kAnswer})) {}

  const Host& host() const { return host_; }
  bool has_answered() const { return output_.find(cat(kAnswer, '\n')) != std::string::npos; }
  bool is_done() const { return has_answered() && !process_; }

  /// Never waits. A failed try is followed by another, since an outage may be short.
  void advance(Seconds now) {
    if (is_done() || now < next_try_) return;
    if (!process_) process_.emplace(command_, ChildProcess::Errors::captured);
    const bool has_exited = process_->exit_code().has_value();
    output_ += process_->read(0ms);
    if (!has_exited) return;
    process_.reset();
    next_try_ = now + kBetweenTries;
  }

  /// Lets many end at once, which their destructors would do in turn.
  void interrupt() {
    if (process_) process_->send(SIGTERM);
  }

  /// The first line that says something, such as ssh's "No route to host".
  std::string complaint() const {
    for (const std::string& line : split_at(output_, '\n')) {
      if (line.find_first_not_of("- \r") != std::string::npos) return ": " + line;
    }
    return "";
  }

 private:
  const Host& host_;
  TemporaryFolder folder_;
  std::vector<std::string> command_;
  Seconds next_try_{0};
  std::optional<ChildProcess> process_;
  std::string output_;
};

}  // namespace

int ranks_on(const Hosts& left, const Hosts& all, int ranks) {
  const std::optional<std::int64_t> slots = total_slots(all);
  const std::int64_t part = slots ? *total_slots(left) : std::ssize(left);
  if (slots && ranks <= *slots) return static_cast<int>(std::min<std::int64_t>(ranks, part));
  return static_cast<int>(std::max<std::int64_t>(1, ranks * part / slots.value_or(std::ssize(all))));
}

Hosts answering(const Hosts& hosts, const Mpirun& mpirun, Seconds timeout) {
  Hosts alive;
  for (std::size_t first = 0; first < hosts.size() && !stop_is_requested(); first += kProbesAtOnce) {
    std::list<Probe> probes;
    for (const Host& host : std::span(hosts).subspan(first, std::min(kProbesAtOnce, hosts.size() - first)))
      probes.emplace_back(host, mpirun);
    Stopwatch stopwatch;
    while (!std::ranges::all_of(probes, &Probe::is_done) && stopwatch.read() < timeout &&
           !stop_is_requested()) {
      for (Probe& probe : probes) probe.advance(stopwatch.read());
      std::this_thread::sleep_for(10ms);
    }
    for (Probe& probe : probes) {
      probe.interrupt();
      if (probe.has_answered()) {
        alive.push_back(probe.host());
      } else if (!stop_is_requested()) {
        log_info("launch: ", probe.host().name, " does not answer", probe.complaint());
      }
    }
  }
  return alive;
}

}  // namespace lockstep::detail::inline libjobs
