// Keeps outputs away from inputs, from training data and from model directories. Only rank 0 calls these.
#pragma once

#include "lockstep/detail/job_inputs.h"

namespace lockstep::detail::inline libstore {

/// What a job file or a model in any form consists of, and the files that its `job` names.
std::vector<InputPath> inputs_of_subject(const std::filesystem::path& subject, const Setting& job);
/// The same for a model, with its job as it is stored.
std::vector<InputPath> inputs_of_model(const std::filesystem::path& model);
/// Rejects an output that would replace or join one of `inputs`, or a part of any model directory.
void require_apart(const std::filesystem::path& output, const std::vector<InputPath>& inputs);
/// The same, and also rejects a file that is write-protected.
void require_harmless_output(const std::filesystem::path& output, const std::vector<InputPath>& inputs);

}  // namespace lockstep::detail::inline libstore
