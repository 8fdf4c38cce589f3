#include "lockstep/detail/metrics_log.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/model_directory.h"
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

/// The most of a log that a resume reads again, beside the lines after its checkpoint.
constexpr std::int64_t kUnsummarizedBytes = 4 << 20;

/// Whether a line is of a step up to `step`, or none of ours. Such a line is added to the summary.
bool keep_line(const std::string& line, bool is_ended, std::int64_t step, LogSummary& summary) {
  const Json row = Json::parse(line, nullptr, false);
  if (!is_ended && row.is_discarded()) return false;
  const bool has_step = row.contains("mode") && row.contains("step");
  if (has_step && row["step"] > step) return false;
  const std::string mode = has_step && row["mode"].is_string() ? row["mode"].get<std::string>() : "";
  if ((mode != "train" && mode != "eval" && mode != "summary") || !row["step"].is_number_integer()) {
    summary.bytes += std::ssize(line) + 1;
    return true;
  }
  const std::int64_t own_step = row["step"];
  summary.add_line(mode, own_step, std::ssize(line) + 1);
  for (const auto& [name, value] : row.items()) {
    if (value.is_number()) summary.add_figure(mode, own_step, name, value);
  }
  return true;
}

/// Replaces a file by its first `bytes` and `rest`.
void rewrite_log(const std::filesystem::path& path, std::int64_t bytes, const std::string& rest) {
  write_file(path, [&](FileWriter& writer) {
    std::ifstream old(path, std::ios::binary);
    for (std::string chunk; bytes > 0; bytes -= std::ssize(chunk)) {
      chunk.resize(std::min<std::int64_t>(bytes, 1 << 20));
      if (!old.read(chunk.data(), std::ssize(chunk))) fail("cannot read ", path);
      writer.write(chunk);
    }
    writer.write(rest);
  });
}

}  // namespace

MetricsLog::MetricsLog(const std::filesystem::path& model_dir, std::int64_t step)
    : path_(model_dir / kLogFile), summary_(LogSummary::load(model_dir)) {
  if (summary_.last_step > step) summary_ = {};
  saved_bytes_ = summary_.bytes;
  resume_at(step);
  file_ = std::fopen(path_.c_str(), "ae");
  if (!file_) report_failure();
}

void MetricsLog::resume_at(std::int64_t step) {
  namespace fs = std::filesystem;
  std::int64_t unchanged = summary_.bytes;
  std::string moved;  // the lines that stay after one that goes
  bool is_intact = true;
  std::ifstream old(path_, std::ios::binary);
  old.seekg(unchanged);
  for (std::string line; std::getline(old, line);) {
    const bool stays = keep_line(line, !old.eof(), step, summary_);
    is_intact = is_intact && stays && !old.eof();
    if (is_intact) unchanged = summary_.bytes;
    if (stays && !is_intact) moved += line + '\n';
  }
  if (old.bad()) throw_file_error(errno, path_, ": cannot read");
  // A copy of the directory may share the file by a hard link, or have kept the mode of a read-only place.
  std::error_code error;
  if (!moved.empty() || fs::hard_link_count(path_, error) != 1 || access(path_.c_str(), R_OK | W_OK) != 0) {
    rewrite_log(path_, unchanged, moved);
    fs::permissions(path_, fs::perms::owner_write, fs::perm_options::add, error);
  } else if (!is_intact && truncate(path_.c_str(), unchanged) != 0) {
    report_failure();
  }
}

MetricsLog::~MetricsLog() { std::fclose(file_); }

void MetricsLog::append(std::string_view mode, std::int64_t step, const Metrics& metrics) {
  const std::string object = to_json(metrics);
  write_line(mode, step, std::string_view(object).substr(1, object.size() - 2));
  for (const auto& [name, value] : metrics) summary_.add_figure(mode, step, name, value);
  for (const auto& listener : listeners_) listener->add(mode, step, metrics);
}

void MetricsLog::append(std::int64_t step, const SummaryValues& summaries) {
  std::vector<std::string> entries;
  entries.reserve(summaries.scalars.size() + summaries.histograms.size());
  for (const auto& [name, value] : summaries.scalars) entries.push_back(entry(name, value));
  for (const auto& [name, histogram] : summaries.histograms)
    entries.push_back(entry(name, json_of(histogram)));
  write_line("summary", step, join(entries));
  for (const auto& [name, value] : summaries.scalars) summary_.add_figure("summary", step, name, value);
  for (const auto& listener : listeners_) listener->add(step, summaries);
}

void MetricsLog::write_line(std::string_view mode, std::int64_t step, std::string_view entries) {
  const std::string line = cat(R"({"mode": ")", mode, R"(", "step": )", step, ", ", entries, "}\n");
  if (std::fputs(line.c_str(), file_) < 0 || std::fflush(file_) != 0) report_failure();
  summary_.add_line(mode, step, std::ssize(line));
}

void MetricsLog::sync() {
  if (fsync(fileno(file_)) != 0) report_failure();
  for (const auto& listener : listeners_) listener->sync();
}

void MetricsLog::checkpointed(std::int64_t step) {
  if (summary_.bytes - saved_bytes_ < kUnsummarizedBytes) return;
  const std::filesystem::path model_dir = path_.parent_path();
  saved_bytes_ = summary_.bytes;
  try {
    std::set<std::int64_t> steps = checkpoint_steps(model_dir);
    steps.insert(step);  // which may still be a draft
    std::erase_if(summary_.evaluations, [&](const auto& entry) { return !steps.contains(entry.first); });
    summary_.save(model_dir);
  } catch (const Error& error) {
    warn("a resume will read more of the log: ", error.what());
  }
}

void MetricsLog::report_failure() const {
  fail("cannot write ", path_, ": ", std::generic_category().message(errno));
}

}  // namespace lockstep::detail::inline libstore
