#include "job/status_keeper.h"

#include <pthread.h>

#include <chrono>
#include <cstdio>

#include "job/yaml.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "run/batches_run.h"
#include "run/divergence.h"
#include "run/fingerprints.h"
#include "storage/checkpoints.h"
#include "storage/directory_lock.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using State = RunStatus::State;

constexpr const char* kFile = "status.json";
constexpr auto kHeartbeat = 250ms;

const char* name_of(Ending ending) {
  switch (ending) {
    case Ending::hook: return "hook";
    case Ending::max_time: return "max_time";
    case Ending::signal: return "signal";
    case Ending::early_stopping: return "early_stopping";
    case Ending::last_step: return "last_step";
    case Ending::none: break;
  }
  return "nothing_to_train";
}

State state_after(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error)) return State::refused;
  return dynamic_cast<const Diverged*>(&error) ? State::diverged : State::failed;
}

bool is_recorded_as_finished(const fs::path& model_dir) {
  if (std::error_code ignored; !fs::is_regular_file(model_dir / kFile, ignored)) return false;
  const std::optional<RunStatus> stored = parse_status(read_file(model_dir / kFile));
  return !stored || stored->state == State::finished;  // a later version's is left alone
}

}  // namespace

StatusKeeper::StatusKeeper(fs::path model_dir, Rank rank, bool supervised, JobIdentity identity)
    : model_dir_(std::move(model_dir)),
      is_first_(rank.index == 0),
      supervised_(supervised && is_first_),
      identity_(std::move(identity)),
      status_{.ranks = rank.count, .deadline = deadline()} {
  if (!supervised_) return;
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested() && !status_.has_ended()) {
      tell_supervisor();
      pause_.wait_for(lock, stop, kHeartbeat, [] { return false; });
    }
  });
}

void StatusKeeper::begin(TrainContext& context) {
  if (!is_first_) return;
  has_begun_ = true;
  change([&](RunStatus& status) {
    status.state = State::training;
    status.step = context.step();
    if (context.step() > 0) status.checkpoint = context.step();
  });
  store();
}

void StatusKeeper::after_step(TrainContext& context) {
  const std::scoped_lock lock(mutex_);
  status_.step = context.step();
}

void StatusKeeper::after_checkpoint(TrainContext& context) {
  change([&](RunStatus& status) { status.checkpoint = context.step(); });
}

void StatusKeeper::succeed() {
  if (!is_first_) return;
  const bool cut_short = ending_ == Ending::hook || ending_ == Ending::max_time || ending_ == Ending::signal;
  change([&](RunStatus& status) {
    status.state = cut_short ? State::stopped : State::finished;
    status.reason = name_of(ending_);
    if (!has_begun_) status.checkpoint = status.step = newest_step(model_dir_).value_or(0);
  });
  if (has_begun_ || !is_recorded_as_finished(model_dir_)) store();
}

// A job that fails before it begins may not own the model directory.
void StatusKeeper::fail(const std::exception& error) {
  change([&](RunStatus& status) {
    status.state = state_after(error);
    status.reason = error.what();
  });
  if (has_begun_) store();
}

void StatusKeeper::change(const std::function<void(RunStatus&)>& edit) {
  const std::scoped_lock lock(mutex_);
  edit(status_);
  if (supervised_) tell_supervisor();
}

// A full disk must not hide the error that it has caused, nor end a run for the sake of this file.
void StatusKeeper::store() const {
  try {
    write_file(model_dir_ / kFile, to_json(status_) + '\n');
  } catch (const Error& error) {
    warn(error.what());
    std::error_code ignored;
    fs::remove(model_dir_ / kFile, ignored);  // it would speak of an earlier run
  }
}

// Start-up runs no batches and may take any time, but its thread gets no CPU time while it is blocked.
std::int64_t StatusKeeper::progress() const {
  if (status_.state != State::starting) return batches_run;
  timespec used{};
  clock_gettime(cpu_clock_, &used);
  return (std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec)).count();
}

void StatusKeeper::tell_supervisor() const {
  std::fputs(cat(Supervision::kMark, to_json(Heartbeat{status_, progress(), identity_}), '\n').c_str(),
             stdout);
  std::fflush(stdout);
}

JobIdentity identity_of(const Setting& job) {
  const std::string text = to_yaml(job);
  Fingerprint build;
  build.add_build();
  return {cat(checksum(0, std::as_bytes(std::span(text)))), build.facts().front().second};
}

void require_unchanged(const JobIdentity& now, const JobIdentity& first, Communicator& communicator) {
  if (first.settings.empty()) return;
  on_first_rank(communicator, [&] {
    if (now.settings == first.settings && now.build == first.build) return;
    reject(now.settings == first.settings ? "the program" : "the job", " has changed since it was launched, ",
           "so it is not restarted; launch it again to resume with the change");
  });
}

// A file server keeps the lock of a lost host until its lease ends, which is no fault of the user's.
void await_model_dir(const fs::path& model_dir, const Supervision& supervision, Communicator& communicator) {
  if (supervision.restarts == 0) return;
  constexpr std::chrono::duration<double> kPause = 100ms;
  int pauses = 0;
  const auto must_wait = [&] {
    if (communicator.rank().index != 0) return false;
    const std::optional<std::string> refusal = DirectoryLock::refusal(model_dir);
    if (!refusal) return false;
    if (pauses == 0) log_line("waiting for the earlier attempt to leave ", model_dir);
    if (pauses++ * kPause.count() > kDeadlinesOfPatience * deadline()) fail(*refusal);
    return true;
  };
  while (agree(communicator, must_wait)) std::this_thread::sleep_for(kPause);
  on_first_rank(communicator, [&] {
    if (newest_step(model_dir) >= supervision.checkpoint) return;
    reject("rank 0 now runs on ", host_name(), ", which does not see the checkpoint of step ",
           *supervision.checkpoint, " in ", model_dir,
           "; a restart on another host needs a shared file system");
  });
}

}  // namespace lockstep::detail
