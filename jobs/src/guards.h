// What a job or command does before and after its work, so that it loses nothing. Only rank 0 calls these.
#pragma once

#include <filesystem>

#include "lockstep/detail/run_status.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libjobs {

/// Rejects a command's output if it is write-protected, or would replace or join an input, the data of the
/// subject's job, or a part of any model directory. `subject` is a job file or a model in any form.
void guard_output(const std::filesystem::path& output, const std::filesystem::path& subject,
                  const std::vector<std::string>& overrides,
                  const std::vector<std::filesystem::path>& input_files = {});
/// Rejects a resolved job whose compiler.dump_dir or samples would replace or join its inputs.
void require_harmless_outputs(const Setting& job, const std::filesystem::path& job_file);
/// Writes the status of a run that ended before its job could start, if the job names a model directory that
/// no other job holds. The job may have any other fault.
void record_unstarted_run(const std::filesystem::path& job, const std::vector<std::string>& overrides,
                          RunStatus status);

}  // namespace lockstep::detail::inline libjobs
