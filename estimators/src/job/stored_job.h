// The job.yaml of a model directory. Only one process calls these.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "lockstep/detail/setting.h"
#include "lockstep/hooks.h"

namespace lockstep::detail {

/// Empty unless Lockstep wrote the file: a job.yaml of the user's own makes no folder a model directory.
std::optional<std::string> stored_job_text(const std::filesystem::path& model_dir);
Setting parse_stored_job(const std::string& text, const std::filesystem::path& model_dir);

/// Rejects a model directory whose job.yaml is the user's own, and warns of each setting that the model was
/// trained under another value of.
void compare_with_stored_job(const Setting& job);

/// Stores a resolved job. For a resumed run it waits for a checkpoint, so a run that fails changes nothing.
std::shared_ptr<Hook> job_keeper(Setting job);

}  // namespace lockstep::detail
