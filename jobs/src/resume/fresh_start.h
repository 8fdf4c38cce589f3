#pragma once

#include <filesystem>

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libjobs {

/// Moves a job's model directory aside, so that the job starts at step 0.
class FreshStart {
 public:
  /// Moves nothing unless the folder is a model directory. Rejects one that a job holds, or that holds the
  /// job file, an input of the job or the working directory. All ranks call it.
  FreshStart(Setting job, const std::filesystem::path& job_file, Communicator& communicator);

  /// The job, in which a warm start from the old directory has followed it.
  const Setting& job() const { return job_; }
  /// Moves the old directory back, after a job that did not begin.
  void undo() const;

 private:
  Setting job_;
  std::filesystem::path folder_, aside_;  ///< on rank 0, if it has moved
};

}  // namespace lockstep::detail::inline libjobs
