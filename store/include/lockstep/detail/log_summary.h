#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::detail::inline libstore {

/// The values of one figure by step. Past a few hundred, neighbours are replaced by their mean.
struct LoggedCurve {
  struct Point {
    double step, value;
  };

  /// A resume may score an earlier step again. That replaces the first score, unless it has gone into a mean.
  void add(std::int64_t step, double value);

  std::vector<Point> points;
  std::int64_t values_per_point = 1, values_in_last = 1;
};

/// What the report and a resume need of the first `bytes` of a metrics.jsonl. Its size does not grow with
/// them.
struct LogSummary {
  /// The summary that save() left in a model directory. It is empty if that does not fit the log as it is
  /// now.
  static LogSummary load(const std::filesystem::path& model_dir);
  void save(const std::filesystem::path& model_dir) const;

  /// Takes in the log's next line, which has `size` bytes with its end. add_figure() follows for its numbers.
  void add_line(std::string_view mode, std::int64_t step, std::int64_t size);
  void add_figure(std::string_view mode, std::int64_t step, const std::string& name, double value);

  std::int64_t bytes = 0;
  std::int64_t last_step = 0;
  std::map<std::string, std::map<std::string, LoggedCurve>> curves;  ///< by figure, then by mode
  /// By step, where its last evaluation starts in the log. Steps without a checkpoint may be missing.
  std::map<std::int64_t, std::int64_t> evaluations;
  std::int64_t last_evaluation = -1;  ///< where that starts, if there is one
};

}  // namespace lockstep::detail::inline libstore
