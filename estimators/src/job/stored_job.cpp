#include "job/stored_job.h"

#include "export/exported_model.h"
#include "job/gan_settings.h"
#include "job/yaml.h"
#include "lockstep/detail/files.h"
#include "storage/checkpoints.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFile = "job.yaml";
constexpr std::string_view kHeader = "# The job that Lockstep last ran in this model directory.";

constexpr std::string_view kRowsLine = "\n# Rows that the holdout was drawn from: ";
constexpr std::string_view kCommasLine = "\n# The training data has decimal commas.";

/// Every stored job has the default, which would stand in the way of a GAN's own once it is monitored.
void drop_unused_monitor(Setting& job) {
  Setting eval = job["eval"];
  if (!eval.is_map() || eval["early_stopping"] || eval["keep_best"] == Setting::scalar("true")) return;
  if (eval["monitor"] == Setting::scalar("loss")) eval.erase("monitor");
  job.set("eval", eval);
}

}  // namespace

DataFacts stored_data_facts(const std::string& job_text) {
  DataFacts facts{.decimal_commas = job_text.find(kCommasLine) != std::string::npos};
  if (const std::size_t line = job_text.find(kRowsLine); line != std::string::npos) {
    const std::size_t start = line + kRowsLine.size();
    facts.rows = job_text.substr(start, job_text.find_first_of("\r\n", start) - start);
  }
  return facts;
}

std::optional<std::string> stored_job_text(const fs::path& model) {
  const fs::path model_dir = model_directory_of(model);
  const bool exported = is_exported_model(model_dir);
  if (std::error_code ignored; !exported && !fs::exists(model_dir / kFile, ignored)) return std::nullopt;
  std::string text = exported ? read_exported_model(model_dir).job : read_file(model_dir / kFile);
  return text.starts_with(kHeader) ? std::optional(std::move(text)) : std::nullopt;
}

Setting parse_stored_job(const std::string& text, const fs::path& model_dir) {
  Setting job = parse_yaml(text, (model_dir / kFile).string(), fs::weakly_canonical(fs::absolute(model_dir)));
  if (!job.is_map()) return job;
  job.erase("plugins");
  drop_unused_monitor(job);
  reset_idle_gan_keys(job);
  return job;
}

void store_job(Setting job) {
  const fs::path file = fs::path(job["model_dir"].text()) / kFile;
  job.set("model_dir", Setting::scalar("."));  // so that the directory can be moved
  write_file(file, cat(kHeader, '\n', to_yaml(job)));
}

}  // namespace lockstep::detail
