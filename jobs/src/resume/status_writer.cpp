#include "resume/status_writer.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/batches_run.h"
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/directory_lock.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/fingerprints.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/model_directory.h"
#include "lockstep/detail/stored_job.h"
#include "lockstep/detail/yaml.h"
#include "schema/job_schema.h"

namespace lockstep::detail::inline libjobs {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using State = RunStatus::State;

constexpr const char* kFile = "status.json";
constexpr auto kHeartbeat = 250ms;

std::string name_of(Ending ending) {
  return ending == Ending::none ? "nothing_to_train" : lockstep::to_string(ending);
}

std::optional<RunStatus> stored_status(const fs::path& model_dir) {
  if (std::error_code ignored; !fs::is_regular_file(model_dir / kFile, ignored)) return std::nullopt;
  return parse_status(read_file(model_dir / kFile));
}

// A full disk must not hide the error that it has caused, nor end a run for the sake of this file.
void store(const fs::path& model_dir, const RunStatus& status) {
  try {
    write_file(model_dir / kFile, to_json(status) + '\n');
  } catch (const Error& error) {
    warn(error.what());
    std::error_code ignored;
    fs::remove(model_dir / kFile, ignored);  // it would speak of an earlier run
  }
}

/// A stored job also has the keys that the data has filled in.
bool is_within(const Setting& given, const Setting& stored) {
  if (!given.is_map() || !stored.is_map()) return given == stored;
  return std::ranges::all_of(given.entries(),
                             [&](const auto& entry) { return is_within(entry.second, stored[entry.first]); });
}

/// Whether `status` says that this job has finished, which stays true while it runs again. It is the stored
/// job, however often that logs and saves.
bool has_finished(Setting job, const RunStatus& status, const fs::path& model_dir) {
  const std::optional<std::string> text = stored_job_text(model_dir);
  if (status.state != State::finished || !text || status.checkpoint != newest_step(model_dir)) return false;
  Setting train = job["train"];
  for (const char* key : {"log_every", "checkpoint_every", "keep_checkpoints"}) train.erase(key);
  job.set("train", train);
  for (const char* key : {"model_dir", "plugins"}) job.erase(key);
  const Setting stored = read_stored_job(*text, model_dir);
  Setting eval = job["eval"];
  if (!eval["keep_best"].boolean() && !eval["early_stopping"]) eval.erase("monitor");  // it is unused
  job.set("eval", eval);
  return is_within(job, stored) && eval["early_stopping"] == stored["eval"]["early_stopping"];
}

}  // namespace

State state_after(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error)) return State::refused;
  return dynamic_cast<const DivergenceError*>(&error) ? State::diverged : State::failed;
}

void record_status(const fs::path& model_dir, RunStatus status) {
  try {
    if (!is_model_directory(model_dir) || !is_replaceable(model_dir / kFile)) return;
    const DirectoryLock lock(model_dir);
    status.checkpoint = newest_step(model_dir);
    status.hash =
        status.checkpoint && status.has_ended() ? checkpoint_hash(model_dir, *status.checkpoint) : "";
    status.step = std::max(status.step, status.checkpoint.value_or(0));
    if (stored_status(model_dir) != status) store(model_dir, status);
  } catch (const Error&) {
    return;  // the status is that of the job that holds the directory
  }
}

StatusWriter::StatusWriter(fs::path model_dir, Rank rank, bool supervised, JobIdentity identity)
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

void StatusWriter::start(const Setting& job) {
  if (!is_model_directory(model_dir_)) return;
  if (const std::optional<std::string> refusal = DirectoryLock::refusal(model_dir_)) reject(*refusal);
  earlier_ = stored_status(model_dir_);
  if (earlier_ && !has_finished(job, *earlier_, model_dir_)) record_status(model_dir_, status_);
}

void StatusWriter::begin(TrainContext& context) {
  if (!is_first_) return;
  has_begun_ = true;
  change([&](RunStatus& status) {
    status.state = State::training;
    status.step = context.step();
    if (context.step() > 0) status.checkpoint = context.step();
    status.hash = context.checkpoint_hash();
  });
  store(model_dir_, status_);
}

void StatusWriter::after_step(TrainContext& context) {
  const std::scoped_lock lock(mutex_);
  status_.step = context.step();
}

void StatusWriter::after_checkpoint(TrainContext& context) {
  change([&](RunStatus& status) {
    status.checkpoint = context.checkpoint_step();
    status.hash = context.checkpoint_hash();
  });
}

void StatusWriter::succeed() {
  if (!is_first_) return;
  const bool cut_short = ending_ == Ending::hook || ending_ == Ending::max_time || ending_ == Ending::signal;
  change([&](RunStatus& status) {
    status.state = cut_short ? State::stopped : State::finished;
    status.reason = name_of(ending_);
    if (!has_begun_) status.checkpoint = status.step = newest_step(model_dir_).value_or(0);
  });
  const bool was_finished = earlier_ && earlier_->state == State::finished && earlier_->step == status_.step;
  record_status(model_dir_, !has_begun_ && was_finished ? *earlier_ : status_);
}

void StatusWriter::fail(const std::exception& error) {
  change([&](RunStatus& status) {
    status.state = state_after(error);
    status.reason = error.what();
  });
  if (is_first_) record_status(model_dir_, status_);
}

void StatusWriter::change(const std::function<void(RunStatus&)>& edit) {
  const std::scoped_lock lock(mutex_);
  edit(status_);
  if (supervised_) tell_supervisor();
}

// Start-up runs no batches and may take any time, but its thread gets no CPU time while it is blocked.
std::int64_t StatusWriter::progress() const {
  if (status_.state != State::starting) return batches_run;
  timespec used{};
  clock_gettime(cpu_clock_, &used);
  return (std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec)).count();
}

void StatusWriter::tell_supervisor() const {
  std::fputs(cat(Supervision::kMark, to_json(Heartbeat{status_, progress(), identity_}), '\n').c_str(),
             stdout);
  std::fflush(stdout);
}

JobIdentity identity_of(const Setting& job) {
  const std::string text = to_yaml(job);
  Fingerprint build;
  build.add_build();
  return {cat(checksum(0, text)), build.facts().front().second};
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
  const auto limit =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(kMaxStalledDeadlines * deadline());
  bool has_said = false;
  const auto look = [&] {
    const std::optional<std::string> refusal = DirectoryLock::refusal(model_dir);
    if (!refusal) return std::string();
    if (!std::exchange(has_said, true)) log_info("waiting for the earlier attempt to leave ", model_dir);
    if (std::chrono::steady_clock::now() > limit) fail(*refusal);
    return *refusal;
  };
  while (!from_first_rank(communicator, look).empty()) std::this_thread::sleep_for(kPause);
  on_first_rank(communicator, [&] {
    if (newest_step(model_dir) >= supervision.checkpoint) return;
    reject("rank 0 now runs on ", host_name(), ", which does not see the checkpoint of step ",
           *supervision.checkpoint, " in ", model_dir,
           "; a restart on another host needs a shared file system");
  });
}

}  // namespace lockstep::detail::inline libjobs
