#include "lockstep/detail/log_summary.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "lockstep/detail/files.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/model_directory.h"

namespace lockstep::detail::inline libstore {
namespace {

constexpr const char* kSummaryFile = ".log-summary";
constexpr const char* kSummaryFormat = "lockstep.log-summary";
constexpr int kSummaryVersion = 1;
constexpr std::size_t kMostPoints = 800;

/// Of a summary and of the last bytes that it covers, which move or change if lines were edited before them.
std::uint32_t checksum_of(const nlohmann::json& summary, const std::filesystem::path& model_dir) {
  const auto end = summary.at("bytes").get<std::int64_t>();
  std::string tail(std::clamp<std::int64_t>(end, 0, 4096), '\0');
  std::ifstream log(model_dir / kLogFile, std::ios::binary);
  log.seekg(end - std::ssize(tail)).read(tail.data(), std::ssize(tail));
  nlohmann::json::to_cbor(summary, tail);  // appends
  return checksum(0, tail);
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoggedCurve::Point, step, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoggedCurve, points, values_per_point, values_in_last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LogSummary, bytes, last_step, curves, evaluations, last_evaluation)

void LoggedCurve::add(std::int64_t step, double value) {
  const Point point{static_cast<double>(step), value};
  if (!points.empty() && point.step <= points.back().step) {
    if (values_per_point > 1) return;
    const auto place = std::ranges::lower_bound(points, point.step, {}, &Point::step);
    *(place->step == point.step ? place : points.emplace(place)) = point;
    return;
  }
  if (values_in_last < values_per_point) {
    Point& last = points.back();
    last = {point.step, std::lerp(last.value, value, 1 / static_cast<double>(++values_in_last))};
    return;
  }
  if (points.size() >= kMostPoints && points.size() % 2 == 0) {
    for (std::size_t at = 0; at < points.size(); at += 2)
      points[at / 2] = {points[at + 1].step, std::lerp(points[at].value, points[at + 1].value, 0.5)};
    points.resize(points.size() / 2);
    values_per_point *= 2;
  }
  points.push_back(point);
  values_in_last = 1;
}

LogSummary LogSummary::load(const std::filesystem::path& model_dir) {
  try {
    const auto stored = nlohmann::json::from_cbor(std::ifstream(model_dir / kSummaryFile, std::ios::binary));
    if (stored.at("format") != kSummaryFormat || stored.at("version") != kSummaryVersion) return {};
    const nlohmann::json& summary = stored.at("summary");
    return stored.at("checksum") == checksum_of(summary, model_dir) ? summary.get<LogSummary>()
                                                                    : LogSummary();
  } catch (const nlohmann::json::exception&) {
    return {};  // the log has everything
  }
}

void LogSummary::save(const std::filesystem::path& model_dir) const {
  const nlohmann::json summary = *this;
  const std::vector<std::uint8_t> stored =
      nlohmann::json::to_cbor({{"format", kSummaryFormat},
                               {"version", kSummaryVersion},
                               {"checksum", checksum_of(summary, model_dir)},
                               {"summary", summary}});
  write_file(model_dir / kSummaryFile, std::as_bytes(std::span(stored)));
}

void LogSummary::add_line(std::string_view mode, std::int64_t step, std::int64_t size) {
  if (mode == "eval") evaluations[step] = last_evaluation = bytes;
  last_step = std::max(last_step, step);
  bytes += size;
}

void LogSummary::add_figure(std::string_view mode, std::int64_t step, const std::string& name, double value) {
  if (!std::isfinite(value) || name == "step" || name == "global_step") return;
  curves[name][std::string(mode)].add(step, value);
}

}  // namespace lockstep::detail::inline libstore
