#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "lockstep/detail/tensorboard.h"
#include "lockstep/metrics.h"

namespace lockstep::detail {

class Dashboards;

struct SummaryValues {
  std::map<std::string, double> scalars;
  std::map<std::string, Histogram> histograms;
};

/// The metrics.jsonl of a model directory, and the dashboards that follow it.
class MetricsLog {
 public:
  /// Drops the lines after `step`, and a last line that a kill left unfinished, so that each step is
  /// trained once. The lines need not be in the order of their steps.
  MetricsLog(const std::filesystem::path& model_dir, std::int64_t step);
  MetricsLog(const MetricsLog&) = delete;
  MetricsLog& operator=(const MetricsLog&) = delete;
  ~MetricsLog();

  void append(std::string_view mode, std::int64_t step, const Metrics& metrics);
  void append(std::int64_t step, const SummaryValues& summaries);
  /// Call before a checkpoint, so that a power cut cannot leave the log behind it.
  void sync();

 private:
  void write_line(std::string_view mode, std::int64_t step, std::string_view entries);
  [[noreturn]] void report_failure() const;

  std::filesystem::path path_;
  std::FILE* file_ = nullptr;
  std::unique_ptr<Dashboards> dashboards_;
};

}  // namespace lockstep::detail
