#include "lockstep/detail/metrics_log.h"

#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "lockstep/detail/files.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

using Json = nlohmann::ordered_json;

std::string entry(const std::string& name, const Json& value) {
  return cat(json_line(Json(name)), ": ", value.dump());
}

Json json_of(const Histogram& histogram) {
  Json json = {{"min", histogram.min},
               {"max", histogram.max},
               {"mean", histogram.mean},
               {"stddev", histogram.stddev},
               {"counts", histogram.counts}};
  if (histogram.not_finite > 0) json["not_finite"] = histogram.not_finite;
  return json;
}

}  // namespace

MetricsLog::MetricsLog(const std::filesystem::path& model_dir, std::int64_t step)
    : path_(model_dir / "metrics.jsonl") {
  write_file(path_, [&](FileWriter& writer) {
    std::ifstream old(path_);
    for (std::string line; std::getline(old, line);) {
      const Json row = Json::parse(line, nullptr, false);
      const bool later = row.contains("mode") && row.contains("step") && row["step"] > step;
      const bool unfinished = old.eof() && row.is_discarded();
      if (!later && !unfinished) writer.write(line + '\n');
    }
  });
  std::error_code ignored;  // a copy from a read-only place has kept its mode
  std::filesystem::permissions(path_, std::filesystem::perms::owner_write, std::filesystem::perm_options::add,
                               ignored);
  file_ = std::fopen(path_.c_str(), "ae");
  if (!file_) report_failure();
}

MetricsLog::~MetricsLog() { std::fclose(file_); }

void MetricsLog::append(std::string_view mode, std::int64_t step, const Metrics& metrics) {
  const std::string object = to_json(metrics);
  write_line(mode, step, std::string_view(object).substr(1, object.size() - 2));
  for (const auto& listener : listeners_) listener->add(mode, step, metrics);
}

void MetricsLog::append(std::int64_t step, const SummaryValues& summaries) {
  std::vector<std::string> entries;
  entries.reserve(summaries.scalars.size() + summaries.histograms.size());
  for (const auto& [name, value] : summaries.scalars) entries.push_back(entry(name, value));
  for (const auto& [name, histogram] : summaries.histograms)
    entries.push_back(entry(name, json_of(histogram)));
  write_line("summary", step, join(entries));
  for (const auto& listener : listeners_) listener->add(step, summaries);
}

void MetricsLog::write_line(std::string_view mode, std::int64_t step, std::string_view entries) {
  const std::string line = cat(R"({"mode": ")", mode, R"(", "step": )", step, ", ", entries, "}\n");
  if (std::fputs(line.c_str(), file_) < 0 || std::fflush(file_) != 0) report_failure();
}

void MetricsLog::sync() {
  if (fsync(fileno(file_)) != 0) report_failure();
  for (const auto& listener : listeners_) listener->sync();
}

void MetricsLog::report_failure() const {
  fail("cannot write ", path_, ": ", std::generic_category().message(errno));
}

}  // namespace lockstep::detail::inline libstore
