// The signature of a trained model, for opening the data that goes with it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libstore {

/// That of a model directory or a .lockstep file; none if nothing is trained there. All ranks call it, and
/// rank 0 reads.
std::optional<SavedModel> stored_model(const std::filesystem::path& path, Communicator& communicator);

/// How the training table was read, for a model before version 3 of the checkpoint, which has that only in
/// its stored job. Null if there was no table. Only one process calls it.
std::shared_ptr<const data::CsvOptions> csv_options_in_job(const std::filesystem::path& path);

/// Whether its checkpoint is from before version 3.
bool lacks_signature(const SavedModel& model);

}  // namespace lockstep::detail::inline libstore
