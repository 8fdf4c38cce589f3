#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string_view>

#include "lockstep/metrics.h"

namespace lockstep::detail {

/// The metrics.jsonl of a model directory.
class MetricsLog {
 public:
  /// Drops the lines after `step`, and a last line that a kill left unfinished, so that each step stands
  /// once.
  MetricsLog(const std::filesystem::path& model_dir, std::int64_t step);
  MetricsLog(const MetricsLog&) = delete;
  MetricsLog& operator=(const MetricsLog&) = delete;
  ~MetricsLog();

  void append(std::string_view mode, std::int64_t step, const Metrics& metrics);
  /// Call before a checkpoint, so that a power cut cannot leave the log behind it.
  void sync();

 private:
  [[noreturn]] void report_failure() const;

  std::filesystem::path path_;
  std::FILE* file_ = nullptr;
};

}  // namespace lockstep::detail
