// The .lockstep file: a checkpoint of what prediction needs, in one file.
#pragma once

#include <filesystem>
#include <string>

#include "lockstep/detail/safetensors.h"

namespace lockstep::detail::inline libstore {

struct ExportedModel {
  std::string manifest;
  std::string job = {};  ///< only version 1 has it
  std::uint64_t variables_offset = 0, variables_bytes = 0;
};

/// Whether `path` names a .lockstep file. The contents are not read.
bool is_exported_model(const std::filesystem::path& path);

/// Reads all but the variables.
ExportedModel read_exported_model(const std::filesystem::path& file);
/// Holds one variable at a time, and reads each twice.
void write_exported_model(const std::filesystem::path& file, const SavedModel& model,
                          const TensorTypes& types, const TensorReader& read);

}  // namespace lockstep::detail::inline libstore
