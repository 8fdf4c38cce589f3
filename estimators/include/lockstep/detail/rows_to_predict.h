#pragma once

#include <filesystem>

#include "lockstep/dataset.h"
#include "lockstep/detail/communicator.h"

namespace lockstep::detail {

/// Opens a CSV file on all ranks, with or without its labels. If `model` is the directory of a job that was
/// trained on CSV, its column names, missing words and replacements apply.
Dataset rows_to_predict(const std::filesystem::path& file, const std::filesystem::path& model,
                        Communicator& communicator);

}  // namespace lockstep::detail
