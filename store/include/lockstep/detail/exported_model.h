// The .lockstep file: a checkpoint of what prediction needs, in one message.
#pragma once

#include <filesystem>
#include <string>

namespace lockstep::detail::inline libstore {

struct ExportedModel {
  std::string manifest, variables;
  std::string job = {};  ///< only version 1 has it
};

/// Whether `path` names a .lockstep file. The contents are not read.
bool is_exported_model(const std::filesystem::path& path);

ExportedModel read_exported_model(const std::filesystem::path& file);
void write_exported_model(const std::filesystem::path& file, ExportedModel model);

}  // namespace lockstep::detail::inline libstore
