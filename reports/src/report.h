#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "lockstep/detail/log_summary.h"

namespace lockstep::detail::inline libreports {

/// A page that needs no other file and no script, from the log, the samples and the job of a model directory.
std::string report_of(const std::filesystem::path& model_dir, const LogSummary& log);

/// The images samples/step-N.png, by step.
std::map<std::int64_t, std::filesystem::path> sample_files(const std::filesystem::path& model_dir);

}  // namespace lockstep::detail::inline libreports
