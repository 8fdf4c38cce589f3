#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "lockstep/detail/log_summary.h"
#include "lockstep/metric_values.h"

namespace lockstep::detail::inline libstore {

/// Describes the finite values of a tensor.
struct Histogram {
  double min = 0, max = 0, mean = 0, stddev = 0;
  std::vector<std::int64_t> counts;  ///< of buckets of equal width from `min` to `max`
  std::int64_t not_finite = 0;
};

struct SummaryValues {
  std::map<std::string, double> scalars;
  std::map<std::string, Histogram> histograms;
};

/// A hook on a MetricsLog, which sees each line once it is written.
class LogListener {
 public:
  virtual ~LogListener() = default;
  virtual void add(std::string_view mode, std::int64_t step, const Metrics& metrics) = 0;
  virtual void add(std::int64_t step, const SummaryValues& summaries) = 0;
  /// Called before each checkpoint.
  virtual void sync() = 0;
};

/// The metrics.jsonl of a model directory.
class MetricsLog {
 public:
  /// Drops the lines after `step`, and a last line that a kill left unfinished, so that each step is logged
  /// once. The lines need not be in the order of their steps. It reads only those after the stored summary.
  MetricsLog(const std::filesystem::path& model_dir, std::int64_t step);
  MetricsLog(const MetricsLog&) = delete;
  MetricsLog& operator=(const MetricsLog&) = delete;
  ~MetricsLog();

  void add_listener(std::unique_ptr<LogListener> listener) { listeners_.push_back(std::move(listener)); }
  void append(std::string_view mode, std::int64_t step, const Metrics& metrics);
  void append(std::int64_t step, const SummaryValues& summaries);
  /// Call before a checkpoint, so that a power cut cannot leave the log behind it.
  void sync();
  /// Call with the checkpoint of `step`. Now and then it stores the summary, from which a resume then reads
  /// on.
  void checkpointed(std::int64_t step);

  /// It stays current, and outlives the listeners.
  const LogSummary& summary() const { return summary_; }

 private:
  void resume_at(std::int64_t step);
  void write_line(std::string_view mode, std::int64_t step, std::string_view entries);
  [[noreturn]] void report_failure() const;

  std::filesystem::path path_;
  LogSummary summary_;
  std::int64_t saved_bytes_ = 0;  ///< of the log, that the stored summary covers
  std::FILE* file_ = nullptr;
  std::vector<std::unique_ptr<LogListener>> listeners_;
};

}  // namespace lockstep::detail::inline libstore
