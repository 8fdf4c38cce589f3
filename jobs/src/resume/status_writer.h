#pragma once

#include <condition_variable>
#include <ctime>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/run_status.h"
#include "lockstep/detail/setting.h"
#include "lockstep/hooks.h"

namespace lockstep::detail::inline libjobs {

/// Keeps a job's status in its model directory, and repeats it to a supervisor, from a thread of its own so
/// that silence means a lost rank 0 and not a slow step. On the other ranks it does nothing.
class StatusWriter final : public Hook {
 public:
  /// To be made by the thread that runs the job.
  StatusWriter(std::filesystem::path model_dir, Rank rank, bool supervised, JobIdentity identity);

  /// On rank 0, before the data is opened: rejects a model directory that another job holds, and takes back
  /// what an earlier run's status says, in case this one is killed.
  void start(const Setting& job);
  void begin(TrainContext& context) override;
  void after_step(TrainContext& context) override;
  void after_checkpoint(TrainContext& context) override;
  void end(TrainContext& context) override { ending_ = context.ending(); }
  bool waits_for_checkpoints() const override { return false; }

  Ending ending() const { return ending_; }
  bool has_begun() const { return has_begun_; }
  /// Records the end of the job, its evaluation included.
  void succeed();
  void fail(const std::exception& error);

 private:
  void change(const std::function<void(RunStatus&)>& edit);
  std::int64_t progress() const;
  void tell_supervisor() const;

  std::filesystem::path model_dir_;
  bool is_first_;
  bool supervised_;
  JobIdentity identity_;
  clockid_t cpu_clock_{};  ///< of the thread that runs the job
  bool has_begun_ = false;
  std::optional<RunStatus> earlier_;  ///< what start() found
  Ending ending_ = Ending::none;

  std::mutex mutex_;  ///< of the status and of stdout
  RunStatus status_;
  std::condition_variable_any pause_;
  std::jthread heartbeat_;
};

/// The state of a run that has ended with this error.
RunStatus::State state_after(const std::exception& error);
/// Writes status.json from outside the training, if the folder is a model directory that no job holds. Its
/// step is at least that of the newest checkpoint.
void record_status(const std::filesystem::path& model_dir, RunStatus status);

JobIdentity identity_of(const Setting& job);

/// For a restart: rejects a job or build that has changed since the first attempt. All ranks call it.
void require_unchanged(const JobIdentity& now, const JobIdentity& first, Communicator& communicator);

/// For a restart: waits for the earlier attempt to let go of the model directory, and rejects one that lacks
/// that attempt's checkpoint, as a disk local to a lost host would. All ranks call it.
void await_model_dir(const std::filesystem::path& model_dir, const Supervision& supervision,
                     Communicator& communicator);

}  // namespace lockstep::detail::inline libjobs
