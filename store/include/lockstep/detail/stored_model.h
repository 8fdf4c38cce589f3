// The signature of a trained model, for opening the data that goes with it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libstore {

/// Reads the model in a model directory or .lockstep file, if any. All ranks call it, and rank 0 reads.
std::optional<SavedModel> stored_model(const std::filesystem::path& path, Communicator& communicator);

/// The CSV options in a model's stored job, where checkpoints before version 3 keep them. Null if the
/// training data was not a table. Only one process may call this.
std::shared_ptr<const data::CsvOptions> csv_options_in_job(const std::filesystem::path& path);

/// Whether the model's checkpoint is older than version 3, which added the signature.
bool lacks_signature(const SavedModel& model);

}  // namespace lockstep::detail::inline libstore
