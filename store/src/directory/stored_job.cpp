#include "lockstep/detail/stored_job.h"

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/exported_model.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/yaml.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFile = "job.yaml";
constexpr std::string_view kHeader = "# The job that Lockstep last ran in this model directory.";

constexpr std::string_view kRowsLine = "\n# Rows that the holdout was drawn from: ";
constexpr std::string_view kCommasLine = "\n# The training data has decimal commas.";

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
  if (job.is_map()) job.erase("plugins");
  return job;
}

Setting without_folders(const Setting& job) {
  if (job.is_scalar()) {
    if (!job.text().starts_with('/') || job.text().size() == 1) return job;
    const fs::path path = job.text();
    return Setting::scalar((path.has_filename() ? path : path.parent_path()).filename());
  }
  if (job.is_list()) {
    std::vector<Setting> items;
    for (const Setting& item : job.items()) items.push_back(without_folders(item));
    return Setting::list(std::move(items));
  }
  std::vector<Setting::Entry> entries;
  for (const auto& [key, value] : job.entries()) {
    const bool is_text = key.ends_with("vocabulary") || key == "classes";  // which may start with a slash too
    entries.emplace_back(key, is_text ? value : without_folders(value));
  }
  return job.is_map() ? Setting::map(std::move(entries)) : job;
}

void store_job(Setting job) {
  const fs::path file = fs::path(job["model_dir"].text()) / kFile;
  job.set("model_dir", Setting::scalar("."));  // so that the directory can be moved
  write_file(file, cat(kHeader, '\n', to_yaml(job)));
}

}  // namespace lockstep::detail::inline libstore
