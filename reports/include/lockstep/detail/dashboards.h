#pragma once

#include "lockstep/detail/metrics_log.h"

namespace lockstep::detail::inline libreports {

/// Keeps TensorBoard's events and report.html up to date with a run's log and samples. `step` is the one that
/// the run starts after. Neither is worth ending a run for, so a failure to write one is a warning.
std::unique_ptr<LogListener> make_dashboards(const std::filesystem::path& model_dir, std::int64_t step,
                                             const LogSummary& log);

}  // namespace lockstep::detail::inline libreports
