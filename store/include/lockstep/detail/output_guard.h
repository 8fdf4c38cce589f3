// Keeps outputs away from inputs, from training data and from model directories. Only rank 0 calls these.
#pragma once

#include "lockstep/detail/job_inputs.h"

namespace lockstep::detail::inline libstore {

/// The files of `subject`, which is a job file or a model, and the files that `job` names.
std::vector<InputPath> inputs_of_subject(const std::filesystem::path& subject, const Setting& job);
/// As inputs_of_subject(), with the model's stored job.
std::vector<InputPath> inputs_of_model(const std::filesystem::path& model);
/// Rejects an output that would replace or join one of `inputs`, or a part of any model directory.
void require_no_overwrite(const std::filesystem::path& output, const std::vector<InputPath>& inputs);
/// As require_no_overwrite(), but also rejects a write-protected file.
void require_harmless_output(const std::filesystem::path& output, const std::vector<InputPath>& inputs);

}  // namespace lockstep::detail::inline libstore
