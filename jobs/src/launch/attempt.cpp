#include "launch/attempt.h"

#include <algorithm>
#include <csignal>

#include "launch/stop_requests.h"
#include "launch/stopwatch.h"
#include "lockstep/commands.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libjobs {
namespace {

using namespace std::chrono_literals;

/// Takes the job's heartbeats out of mpirun's output, and prints the rest.
class Listener {
 public:
  explicit Listener(Outcome& outcome) : outcome_(outcome) {}

  void take(const std::string& output) {
    now_ = stopwatch_.read();
    pending_ += output;
    for (auto end = pending_.find('\n'); end != std::string::npos; end = pending_.find('\n')) {
      take_line(pending_.substr(0, end + 1));
      pending_.erase(0, end + 1);
    }
  }

  /// After a cut link the ranks give up at their deadline, but mpirun stays for a quarter of an hour. So the
  /// job is over once it has stood still for that long and rank 0 has fallen silent.
  bool is_over(Seconds start_timeout) const {
    if (!outcome_.status) return now_ > start_timeout;
    return now_ - heard_ > grace() &&
           (outcome_.status->has_ended() || now_ - changed_ > deadline() + grace());
  }

  /// No deadline ends a job in which no rank waits for another, as when all are blocked in one read.
  bool hangs() const {
    return outcome_.status && now_ - progressed_ > kMaxStalledDeadlines * deadline() + grace();
  }

 private:
  Seconds deadline() const { return Seconds(outcome_.status->deadline); }
  Seconds grace() const { return std::clamp<Seconds>(deadline(), 2s, 30s); }

  void take_line(const std::string& line) {
    const std::size_t mark = line.find(Supervision::kMark);
    if (mark == std::string::npos) return pass_on(line);
    const auto beat = parse_heartbeat(std::string_view(line).substr(mark + 1));
    if (!beat) return;
    heard_ = now_;
    if (beat->status != outcome_.status) changed_ = progressed_ = now_;
    if (beat->progress != progress_) progressed_ = now_;
    progress_ = beat->progress;
    outcome_.status = beat->status;
    outcome_.identity = beat->identity;
    if (beat->status.state == RunStatus::State::training) outcome_.has_trained = true;
  }

  // The job must not end with whatever reads its output.
  void pass_on(const std::string& line) {
    try {
      commands::print(line);
    } catch (const Error& error) {
      if (!outcome_.output_was_lost) log_info("launch: ", error.what());
      outcome_.output_was_lost = true;
    }
  }

  Outcome& outcome_;
  std::string pending_;
  std::int64_t progress_ = 0;
  Stopwatch stopwatch_;
  Seconds now_{0}, heard_{0}, changed_{0}, progressed_{0};
};

}  // namespace

Outcome run_attempt(const std::vector<std::string>& command, Seconds start_timeout) {
  ChildProcess mpirun(command, ChildProcess::Errors::shown);
  Outcome outcome;
  Listener job(outcome);
  while (!mpirun.exit_code() && !must_end_at_once()) {
    const std::string output = mpirun.read(50ms);
    job.take(output);
    if (stop_is_requested() && !outcome.stop_was_passed_on) {
      // The ranks have no handlers yet, and nothing to lose.
      if (!outcome.status || outcome.status->state == RunStatus::State::starting) break;
      log_info("launch: stopping after this step, with a checkpoint; a second Ctrl-C ends the job at once");
      if (!outcome.status->has_ended())
        mpirun.send(SIGUSR1);  // after SIGTERM it gives the ranks half a second
      outcome.stop_was_passed_on = true;
    }
    outcome.has_hung = job.hangs();
    if (outcome.has_hung) break;
    if (output.empty() && job.is_over(start_timeout)) {
      log_info("launch: ending mpirun, since the job ",
               outcome.status ? "is over" : "has not started in time");
      break;
    }
  }
  outcome.exit_code = mpirun.exit_code();
  for (std::string rest = mpirun.read(0ms); !rest.empty(); rest = mpirun.read(0ms)) job.take(rest);
  return outcome;
}

}  // namespace lockstep::detail::inline libjobs
