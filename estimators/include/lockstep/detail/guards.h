// What a command does before and after its work, so that it loses nothing. Only rank 0 calls these.
#pragma once

#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/detail/run_status.h"

namespace lockstep::detail {

/// What a command reads.
struct CommandInputs {
  std::filesystem::path subject;                  ///< a job file, or a model in any form
  std::vector<std::string> overrides = {};        ///< of a job
  std::vector<std::filesystem::path> files = {};  ///< or patterns, or folders of pictures
};

/// Rejects an output file that is write-protected, or that would replace or join an input, the data of the
/// subject's job, or a part of any model directory.
void require_harmless_output(const std::filesystem::path& output, const CommandInputs& inputs);

/// Writes the status of a run that ended before its job could start, if the job names a model directory that
/// no other job holds. The job may have any other fault.
void record_unstarted_run(const std::filesystem::path& job, const std::vector<std::string>& overrides,
                          RunStatus status);

/// The state of a run that has ended with this error.
RunStatus::State state_after(const std::exception& error);

}  // namespace lockstep::detail
