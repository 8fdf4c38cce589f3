#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "commands/common.h"
#include "guards.h"
#include "launch/attempt.h"
#include "launch/hosts.h"
#include "launch/stop_requests.h"
#include "lockstep/detail/log.h"
#include "resume/status_writer.h"

namespace lockstep::commands {
namespace {

namespace fs = std::filesystem;
using State = RunStatus::State;

/// The exit code, if starting the job again is not wanted or would not help.
std::optional<int> verdict(const Outcome& outcome) {
  const State state = outcome.status ? outcome.status->state : State::starting;
  if (state == State::finished) return outcome.output_was_lost ? 1 : 0;
  if (state == State::stopped) return 0;
  if (must_end_at_once()) return 128 + SIGINT;
  if (state == State::refused || (!outcome.status && outcome.exit_code == 2)) return 2;
  if (state == State::diverged) return 1;
  if (outcome.stop_was_passed_on) {
    log_info("launch: the job was lost before it could stop; it resumes from its last checkpoint");
    return 1;
  }
  return std::nullopt;
}

std::string failure_of(const Outcome& outcome) {
  if (!outcome.status) return "the job did not start";
  if (outcome.status->state == State::failed) return "the job failed: " + outcome.status->reason;
  const char* fate = outcome.has_hung ? "the job hung" : "the job was lost";
  if (outcome.status->state == State::starting) return cat(fate, " while starting");
  return cat(fate, " near step ", outcome.status->step);
}

/// A job that never ran cannot take back an earlier run's status itself.
void record_unstarted(const Subject& job, State state, const std::string& reason) {
  record_unstarted_run(job.path, job.overrides, {.state = state, .reason = reason});
}

class Supervisor {
 public:
  Supervisor(const Subject& job, const LaunchArguments& arguments)
      : job_(job), arguments_(arguments), mpirun_(arguments) {
    if (!arguments.hostfile.empty()) all_hosts_ = read_hostfile(arguments.hostfile, own_dialect());
    if (arguments.min_hosts > std::max<std::int64_t>(1, std::ssize(all_hosts_))) {
      reject("command line: --min-hosts is ", arguments.min_hosts, ", but ",
             all_hosts_.empty() ? "there is no --hostfile"
                                : cat(arguments.hostfile, " has ", counted(std::ssize(all_hosts_), "host")));
    }
  }

  int run() {
    for (;; ++supervision_.restarts) {
      const Hosts hosts = answering(all_hosts_, mpirun_, Seconds(arguments_.host_timeout));
      if (stop_is_requested()) break;
      if (!all_hosts_.empty()) require_enough(hosts);
      const Outcome outcome = attempt_on(hosts);
      if (const std::optional<int> exit_code = verdict(outcome)) return *exit_code;
      if (stop_is_requested()) break;
      if (may_restart_after(outcome, hosts)) continue;
      if (!outcome.status) record_unstarted(job_, State::failed, failure_of(outcome));
      return 1;
    }
    if (!has_trained_) record_unstarted(job_, State::stopped, "signal");
    log_info("launch: stopped while the job was starting");
    return 0;
  }

 private:
  void require_enough(const Hosts& hosts) const {
    if (std::ssize(hosts) < arguments_.min_hosts) {
      fail(hosts.size(), " of the hosts in ", arguments_.hostfile, " answered within --host-timeout, ",
           arguments_.host_timeout, " s, but the job needs ", arguments_.min_hosts);
    }
    // Until an attempt has said which checkpoint to expect, another host could begin afresh unnoticed.
    if (!has_trained_ && hosts.front().name != all_hosts_.front().name) {
      fail(all_hosts_.front().name, " does not answer, and as the first host of ", arguments_.hostfile,
           " it may be alone in seeing the model directory; take it out to start without it");
    }
  }

  Outcome attempt_on(const Hosts& hosts) {
    supervision_.seconds_used = Seconds(Clock::now() - started_).count();
    setenv(Supervision::kVariable, supervision_.text().c_str(), /*replace=*/1);
    Mpirun::Words train = {program_, "train", job_.path};
    train.insert(train.end(), job_.overrides.begin(), job_.overrides.end());
    // An attempt that was lost before it trained may not have moved the old directory yet.
    if (arguments_.fresh && !has_trained_) train.emplace_back("--fresh");
    std::optional<int> ranks = arguments_.ranks;
    if (ranks && !hosts.empty()) ranks = ranks_on(hosts, all_hosts_, *ranks);
    if (hosts.size() < all_hosts_.size())
      log_info("launch: going on with ", hosts.size(), " of ", counted(std::ssize(all_hosts_), "host"));

    const TemporaryFolder folder;
    Outcome outcome =
        run_attempt(mpirun_.command(hosts, folder, ranks, train), Seconds(arguments_.start_timeout));
    if (outcome.status && outcome.status->checkpoint) supervision_.checkpoint = outcome.status->checkpoint;
    if (supervision_.identity.settings.empty()) supervision_.identity = outcome.identity;
    if (outcome.has_trained) has_trained_ = true;
    return outcome;
  }

  bool may_restart_after(const Outcome& outcome, const Hosts& hosts) {
    const std::string failure = failure_of(outcome);
    std::string circumstances = cat(failure, supervision_.checkpoint.value_or(-1));
    for (const Host& host : hosts) circumstances += ' ' + host.name;
    const bool has_cause = !outcome.status || outcome.status->state == State::failed;
    if (std::exchange(last_circumstances_, circumstances) == circumstances && has_cause) {
      write_log(LogLevel::error, "launch: giving up, since the same happened twice: " + failure);
      return false;
    }
    if (supervision_.checkpoint > furthest_checkpoint_) {
      furthest_checkpoint_ = supervision_.checkpoint;
      restarts_since_ = 0;
    }
    if (restarts_since_ == arguments_.max_restarts) {
      write_log(LogLevel::error, cat("launch: giving up after ", counted(restarts_since_, "restart"),
                                     " without a new checkpoint: ", failure));
      return false;
    }
    log_info("launch: restart ", ++restarts_since_, " of ", arguments_.max_restarts, ", since ", failure);
    return true;
  }

  const Subject& job_;
  const LaunchArguments& arguments_;
  Mpirun mpirun_;
  std::string program_ = fs::read_symlink("/proc/self/exe");  ///< read now, before a new build replaces it
  Hosts all_hosts_;
  Clock::time_point started_ = Clock::now();
  Supervision supervision_;
  bool has_trained_ = false;
  std::optional<std::int64_t> furthest_checkpoint_;
  int restarts_since_ = 0;  ///< that checkpoint
  std::string last_circumstances_;
};

}  // namespace

int launch(const Subject& job, const LaunchArguments& arguments) {
  if (size_of(*world()) > 1) reject("launch starts mpirun itself; under mpirun or srun, use train");
  try {
    widen_slurm_steps();
    Supervisor supervisor(job, arguments);
    listen_for_stop_requests();
    return supervisor.run();
  } catch (const Error& error) {
    record_unstarted(job, state_after(error), error.what());
    throw;
  }
}

}  // namespace lockstep::commands
