#include "launch/attempt.h"

#include <algorithm>
#include <csignal>

#include "commands.h"
#include "launch/stop_requests.h"
#include "lockstep/detail/log.h"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;
using detail::log_line;
using detail::RunStatus;

/// Takes the job's status out of mpirun's output, and prints the rest.
class Listener {
 public:
  const std::optional<RunStatus>& status() const { return status_; }
  Seconds silence() const { return Clock::now() - heard_; }
  Seconds standstill() const { return Clock::now() - changed_; }

  void take(const std::string& output) {
    pending_ += output;
    for (auto end = pending_.find('\n'); end != std::string::npos; end = pending_.find('\n')) {
      take_line(pending_.substr(0, end + 1));
      pending_.erase(0, end + 1);
    }
  }

 private:
  void take_line(const std::string& line) {
    const std::size_t mark = line.find(detail::Supervision::kMark);
    if (mark == std::string::npos) return print(line);
    std::optional<RunStatus> status = detail::parse_status(std::string_view(line).substr(mark + 1));
    if (!status) return;
    heard_ = Clock::now();
    if (status != status_) changed_ = heard_;
    status_ = std::move(status);
  }

  std::string pending_;
  std::optional<RunStatus> status_;
  Clock::time_point heard_ = Clock::now();
  Clock::time_point changed_ = heard_;
};

/// After a cut link the ranks give up at their deadline, but mpirun stays for a quarter of an hour. So the
/// job is over once it has stood still for that long and rank 0 has fallen silent.
bool is_over(const Listener& job, Seconds start_timeout) {
  if (!job.status()) return job.silence() > start_timeout;
  const Seconds deadline(job.status()->deadline);
  const Seconds grace = std::clamp<Seconds>(deadline, 2s, 30s);
  return job.silence() > grace && (job.status()->has_ended() || job.standstill() > deadline + grace);
}

}  // namespace

Outcome run_attempt(const std::vector<std::string>& command, Seconds start_timeout) {
  ChildProcess mpirun(command, ChildProcess::Errors::shown);
  Listener job;
  Outcome outcome;
  while (!mpirun.exit_code() && !must_end_at_once()) {
    const std::string output = mpirun.read(50ms);
    job.take(output);
    if (stop_is_requested() && !outcome.stop_was_passed_on) {
      // The ranks have no handlers yet, and nothing to lose.
      if (!job.status() || job.status()->state == RunStatus::State::starting) break;
      log_line("launch: stopping after this step, with a checkpoint; a second Ctrl-C ends the job at once");
      if (!job.status()->has_ended()) mpirun.send(SIGUSR1);  // after SIGTERM it gives the ranks half a second
      outcome.stop_was_passed_on = true;
    }
    if (output.empty() && is_over(job, start_timeout)) {
      log_line("launch: ending mpirun, since the job ", job.status() ? "is over" : "has not started in time");
      break;
    }
  }
  outcome.exit_code = mpirun.exit_code();
  for (std::string rest = mpirun.read(0ms); !rest.empty(); rest = mpirun.read(0ms)) job.take(rest);
  outcome.status = job.status();
  return outcome;
}

}  // namespace lockstep::cli
