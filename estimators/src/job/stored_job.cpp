#include "job/stored_job.h"

#include <zlib.h>

#include <algorithm>
#include <set>
#include <utility>

#include "export/exported_model.h"
#include "job/yaml.h"
#include "lockstep/detail/csv_like.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/sources.h"
#include "storage/checkpoints.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFile = "job.yaml";
constexpr std::string_view kHeader = "# The job that Lockstep last ran in this model directory.";

constexpr std::string_view kRowsLine = "\n# Rows that the holdout was drawn from: ";
constexpr std::string_view kCommasLine = "\n# The training data has decimal commas.";
constexpr std::int64_t kSampledRows = 64;

/// Of rows from all over the source. The order of its columns and the way its files are saved do not count.
std::uint32_t checksum_of(const Source& source) {
  std::vector<std::int64_t> rows(std::min(kSampledRows, source.rows()));
  for (std::int64_t index = 0; index < std::ssize(rows); ++index)
    rows[index] = index * source.rows() / std::ssize(rows);
  std::uint32_t sum = 0;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    std::string bytes;
    if (const Column& described = source.columns()[column];
        described.is_text || column_profile(source, column) != nullptr) {
      Cells cells;
      read_cells(source, column, rows, cells);
      for (const Cell& cell : cells.values)
        bytes += cell.is_number() ? cat(cell.number, '\n') : cat(cell.text, '\n');
    } else {
      Array values = array_for(described, std::ssize(rows));
      source.read(column, rows, values);
      bytes.assign(reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size());
    }
    sum += crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return sum;
}

class JobKeeper final : public Hook {
 public:
  JobKeeper(Setting job, DataFacts facts)
      : file_(fs::path(job["model_dir"].text()) / kFile), job_(std::move(job)), facts_(std::move(facts)) {
    job_.set("model_dir", Setting::scalar("."));  // so that the directory can be moved
  }

  void begin(TrainContext& context) override {
    if (context.step() == 0) return store(context);
    // The model has seen the rows of its first run, whatever it is resumed on.
    const std::optional<std::string> text =
        context.rank() == 0 ? stored_job_text(file_.parent_path()) : std::nullopt;
    if (const DataFacts first = stored_data_facts(text.value_or("")); !first.rows.empty())
      facts_.rows = first.rows;
  }
  void after_checkpoint(TrainContext& context) override { store(context); }

 private:
  void store(const TrainContext& context) {
    if (context.rank() != 0 || std::exchange(stored_, true)) return;
    write_file(file_, cat(kHeader, facts_.rows.empty() ? "" : kRowsLine, facts_.rows,
                          facts_.decimal_commas ? kCommasLine : "", '\n', to_yaml(job_)));
  }

  fs::path file_;
  Setting job_;
  DataFacts facts_;
  bool stored_ = false;
};

void warn_of_changes(const Setting& now, const Setting& before, const std::string& key) {
  if (now == before) return;
  if (now.is_map() && before.is_map()) {
    std::set<std::string> names;
    for (const auto& [name, value] : now.entries()) names.insert(name);
    for (const auto& [name, value] : before.entries()) names.insert(name);
    if (now["type"]) {  // neither changes what a layer computes
      names.erase("device");
      names.erase("recompute");
    }
    for (const std::string& name : names) warn_of_changes(now[name], before[name], cat(key, '.', name));
  } else if (now.is_list() && before.is_list() && now.items().size() == before.items().size()) {
    for (std::size_t at = 0; at < now.items().size(); ++at) {
      warn_of_changes(now.items()[at], before.items()[at], cat(key, '[', at, ']'));
    }
  } else {
    warn(key, " is ", now.summary(), ", but the model was trained with ", before.summary());
  }
}

/// A smaller holdout under the same seed is a part of the earlier one.
bool holdout_is_unseen(const Setting& now, const Setting& before) {
  const Setting share = before["eval"]["holdout"];
  return share && now["seed"] == before["seed"] && now["eval"]["holdout"].number() <= share.number();
}

}  // namespace

DataFacts data_facts(const Setting& job, const data::Source& source) {
  return {.rows = job["eval"]["holdout"] ? cat(source.rows(), ", checksum ", checksum_of(source)) : "",
          .decimal_commas = has_decimal_commas(source)};
}

DataFacts stored_data_facts(const std::string& job_text) {
  DataFacts facts{.decimal_commas = job_text.find(kCommasLine) != std::string::npos};
  if (const std::size_t line = job_text.find(kRowsLine); line != std::string::npos) {
    const std::size_t start = line + kRowsLine.size();
    facts.rows = job_text.substr(start, job_text.find_first_of("\r\n", start) - start);
  }
  return facts;
}

std::optional<std::string> stored_job_text(const fs::path& model_dir) {
  const bool exported = is_exported_model(model_dir);
  if (std::error_code ignored; !exported && !fs::exists(model_dir / kFile, ignored)) return std::nullopt;
  std::string text = exported ? read_exported_model(model_dir).job : read_file(model_dir / kFile);
  return text.starts_with(kHeader) ? std::optional(std::move(text)) : std::nullopt;
}

Setting parse_stored_job(const std::string& text, const fs::path& model_dir) {
  Setting job = parse_yaml(text, (model_dir / kFile).string(), fs::weakly_canonical(fs::absolute(model_dir)));
  if (job.is_map()) job.erase("plugins");
  return job;
}

std::string job_text_to_export(const fs::path& model) {
  const std::optional<std::string> text = stored_job_text(model);
  if (!text) return "";
  const Setting job = parse_stored_job(*text, model);
  Setting train = job["data"]["train"];
  if (!train || train["format"].text() != "csv") return "";
  train.erase("path");
  Setting labels = Setting::map();
  for (const char* key : {"label", "head"}) {
    if (const Setting value = job["estimator"][key]) labels.set(key, value);
  }
  return cat(kHeader, stored_data_facts(*text).decimal_commas ? kCommasLine : "", '\n',
             to_yaml(Setting::map({{"estimator", labels}, {"data", Setting::map({{"train", train}})}})));
}

void compare_with_stored_job(const Setting& job, const DataFacts& facts) {
  const fs::path model_dir = job["model_dir"].text();
  const std::optional<std::string> text = stored_job_text(model_dir);
  std::error_code ignored;
  if (!text && fs::exists(model_dir / kFile, ignored)) {
    job["model_dir"].reject("training would replace ", model_dir / kFile,
                            ", which Lockstep did not write; use another folder");
  }
  if (!text || !has_checkpoints(model_dir)) return;
  const Setting stored = parse_stored_job(*text, model_dir);
  for (const char* key : {"seed", "estimator"}) warn_of_changes(job[key], stored[key], key);
  if (job["eval"]["holdout"] && !holdout_is_unseen(job, stored)) {
    warn("eval.holdout now has rows that the model was trained on, so its metrics will be too good");
  } else if (const std::string rows = stored_data_facts(*text).rows;
             !rows.empty() && !facts.rows.empty() && rows != facts.rows) {
    warn(
        "the training data has changed or been reordered since the model was first trained, so eval.holdout "
        "may "
        "now have rows that it was trained on, and its metrics may be too good");
  }
}

std::shared_ptr<Hook> job_keeper(Setting job, DataFacts facts) {
  return std::make_shared<JobKeeper>(std::move(job), std::move(facts));
}

}  // namespace lockstep::detail
