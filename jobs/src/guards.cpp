#include "guards.h"

#include <algorithm>
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/model_directory.h"
#include "lockstep/detail/output_guard.h"
#include "lockstep/detail/stored_job.h"
#include "lockstep/detail/yaml.h"
#include "resume/status_writer.h"
#include "schema/job_schema.h"

namespace lockstep::detail::inline libjobs {
namespace {

namespace fs = std::filesystem;

/// A model does not need its job, and a command reports the faults of a job file itself. So a job that does
/// not resolve gives its absolute paths, and one that does not parse gives none.
Setting job_of_subject(const fs::path& subject, const std::vector<std::string>& overrides) {
  std::error_code ignored;
  Setting job;
  try {
    if (fs::is_directory(subject, ignored)) {
      const fs::path model_dir = model_directory_of(subject);
      job = read_stored_job(stored_job_text(model_dir).value_or("{}"), model_dir);
      return resolve_job(job, {});
    }
    if (!fs::is_regular_file(subject, ignored) || subject.extension() == ".lockstep" ||
        is_foreign_model(subject))
      return job;
    job = load_yaml(subject);
    return resolve_job(job, overrides);
  } catch (const InputError&) {
    return job;
  }
}

/// The model_dir of a job that may have any other fault. If the file does not parse, that key's line may.
fs::path model_dir_of(const fs::path& path, const std::vector<std::string>& overrides) {
  Setting job = Setting::map();
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    job.set("model_dir", Setting::scalar(real_path(path)));
  } else if (fs::is_regular_file(path, ignored)) {
    try {
      job.set("model_dir", load_yaml(path)["model_dir"]);
    } catch (const InputError&) {
      for (const std::string& line : lines_of(path)) {
        if (line.starts_with("model_dir:"))
          job = parse_yaml(line, "", real_path(fs::absolute(path).parent_path()));
      }
    }
  }
  for (const std::string& assignment : overrides) {
    if (assignment.starts_with("model_dir=")) apply_override(job, assignment);
  }
  return schema::path().check(job["model_dir"]).text();
}

/// A folder without a list of its images is searched, and the grids of samples would be found in it.
void require_samples_apart(const Setting& job) {
  const fs::path model_dir = job["model_dir"].text();
  if (!estimator_type(job).is_generative() || is_model_directory(model_dir)) return;
  for (const Setting& data : {job["data"]["train"], job["data"]["eval"]}) {
    if (!data || data["format"].text() != "image_folder" || data["captions"]) continue;
    for (const Setting& path : {data["path"], data["target_path"]}) {
      const fs::path folder = path ? path.text() : "";
      std::error_code ignored;
      if (!path || fs::exists(folder / "metadata.jsonl", ignored) ||
          fs::exists(folder / "metadata.csv", ignored) || !lies_within(model_dir, folder))
        continue;
      job["model_dir"].reject("its samples would join the pictures in ", folder,
                              "; use a folder outside that");
    }
  }
}

}  // namespace

void require_harmless_outputs(const Setting& job, const fs::path& job_file) {
  require_samples_apart(job);
  const Setting dump_dir = job["compiler"]["dump_dir"];
  if (!dump_dir) return;
  std::vector<InputPath> inputs = inputs_of(job);
  if (!job_file.empty()) inputs.push_back({job_file, "the job file"});
  const fs::path folder = dump_dir.text();
  std::error_code ignored;
  located(dump_dir.where(), [&] {
    if (!fs::is_directory(folder, ignored)) require_no_overwrite(folder, inputs);
    require_no_overwrite(folder / "batch1-0-traced.txt", inputs);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      if (is_compiler_dump(entry.path())) require_no_overwrite(entry.path(), inputs);
    }
  });
}

void guard_output(const fs::path& output, const fs::path& subject, const std::vector<std::string>& overrides,
                  const std::vector<fs::path>& input_files) {
  if (output.empty()) return;
  std::vector<InputPath> inputs;
  for (const fs::path& file : input_files) {
    if (!file.empty()) inputs.push_back({file, "an input", true});
  }
  if (!subject.empty())
    std::ranges::copy(inputs_of_subject(subject, job_of_subject(subject, overrides)),
                      std::back_inserter(inputs));
  require_harmless_output(output, inputs);
}

void record_unstarted_run(const fs::path& job, const std::vector<std::string>& overrides, RunStatus status) {
  try {
    record_status(model_dir_of(job, overrides), std::move(status));
  } catch (const Error&) {
    return;  // the job names no model directory
  }
}

}  // namespace lockstep::detail::inline libjobs
