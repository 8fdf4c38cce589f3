#include "job/status_keeper.h"

#include <chrono>
#include <cstdio>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "run/divergence.h"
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

/// As after a kill between the last checkpoint and the end.
bool is_recorded_as_unfinished(const fs::path& model_dir) {
  if (std::error_code ignored; !fs::is_regular_file(model_dir / kFile, ignored)) return false;
  const std::optional<RunStatus> stored = parse_status(read_file(model_dir / kFile));
  return stored && stored->state != State::finished;
}

}  // namespace

StatusKeeper::StatusKeeper(fs::path model_dir, Rank rank, bool supervised)
    : model_dir_(std::move(model_dir)),
      is_first_(rank.index == 0),
      supervised_(supervised && is_first_),
      status_{.ranks = rank.count, .deadline = deadline()} {
  if (!supervised_) return;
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
  if (has_begun_ || is_recorded_as_unfinished(model_dir_)) store();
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

void StatusKeeper::tell_supervisor() const {
  std::fputs(cat(Supervision::kMark, to_json(status_), '\n').c_str(), stdout);
  std::fflush(stdout);
}

void await_model_dir(const fs::path& model_dir, const Supervision& supervision, Communicator& communicator) {
  if (supervision.restarts == 0) return;
  const auto limit = std::chrono::steady_clock::now() + std::chrono::duration<double>(deadline());
  const auto must_wait = [&] {
    return communicator.rank().index == 0 && DirectoryLock::is_held(model_dir) &&
           std::chrono::steady_clock::now() < limit;
  };
  for (bool said = false; agree(communicator, must_wait); said = true) {
    if (!said && communicator.rank().index == 0)
      log_line("waiting for the earlier attempt to leave ", model_dir);
    std::this_thread::sleep_for(100ms);
  }
  on_first_rank(communicator, [&] {
    if (newest_step(model_dir) >= supervision.checkpoint) return;
    reject("rank 0 now runs on ", host_name(), ", which does not see the checkpoint of step ",
           *supervision.checkpoint, " in ", model_dir,
           "; a restart on another host needs a shared file system");
  });
}

}  // namespace lockstep::detail
