#pragma once

#include <filesystem>

#include "lockstep/dataset.h"

namespace lockstep::data {

/// A table in a CSV or TSV file, plain or gzip, or in the files that match a pattern such as "part-*.csv".
/// A column of numbers is a float32 scalar, and any other is text. A large table stays on disk.
Dataset csv(const std::filesystem::path& path, const CsvOptions& options = {});

}  // namespace lockstep::data
