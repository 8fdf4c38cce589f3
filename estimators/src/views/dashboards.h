#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "lockstep/detail/tensorboard.h"
#include "storage/metrics_log.h"

namespace lockstep::detail {

/// What shows a run's log and samples to people: TensorBoard's events, and report.html. Neither is worth
/// ending a run for, so a failure to write one is a warning.
class Dashboards {
 public:
  /// `step` is the one that the run starts after.
  Dashboards(std::filesystem::path model_dir, std::int64_t step);
  Dashboards(const Dashboards&) = delete;
  Dashboards& operator=(const Dashboards&) = delete;
  /// Writes the last report, however the run has ended.
  ~Dashboards();

  void add(std::string_view mode, std::int64_t step, const Metrics& metrics);
  void add(std::int64_t step, const SummaryValues& summaries);
  /// Makes the events durable, and has the report renewed with the next line, unless it is fresh. By then
  /// the checkpoint that follows this call is there, which decides what the report shows.
  void sync();

 private:
  using Clock = std::chrono::steady_clock;
  struct Runs {
    EventWriter train, eval, samples;
  };

  void with_events(const std::function<void()>& work);
  void add_new_samples();
  void write_report();

  std::filesystem::path model_dir_;
  std::optional<Runs> runs_;  ///< empty after a failure
  std::int64_t first_step_, next_sample_;
  bool report_is_due_ = false;
  Clock::time_point reported_ = Clock::now();
};

}  // namespace lockstep::detail
