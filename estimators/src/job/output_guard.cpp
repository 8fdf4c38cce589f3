// Keeps outputs away from inputs, from training data and from model directories.
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <regex>

#include "job/job_inputs.h"
#include "job/job_schema.h"
#include "job/stored_job.h"
#include "job/yaml.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/guards.h"
#include "lockstep/detail/keras_import.h"
#include "storage/checkpoints.h"
#include "storage/model_directory.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;

bool is_same(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

/// Whether the reader of a folder of pictures takes a file of this name.
bool is_read_with_pictures(const fs::path& file) {
  static const std::regex name(R"(.*\.(png|jpe?g|jfif|webp|txt)|metadata\.(csv|jsonl))", std::regex::icase);
  return std::regex_match(file.filename().string(), name);
}

/// A folder of pictures may consist of links to files and folders elsewhere.
bool has_link_to(const fs::path& folder, const fs::path& output) {
  constexpr int kDeepestFolder = 16;
  std::error_code error, ignored;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
       !error && entry != end(entry); entry.increment(error)) {
    if (entry.depth() >= kDeepestFolder || entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    else if (entry->is_symlink(ignored) && lies_in(output, entry->path()))
      return true;
  }
  return false;
}

bool joins_pictures(const fs::path& output, const fs::path& folder) {
  if (!is_read_with_pictures(output) && !is_read_with_pictures(real_path(output))) return false;
  return lies_in(output, folder) || has_link_to(folder, output);
}

/// Whether a pattern would match the output once that is written.
bool joins_pattern(const fs::path& output, const fs::path& pattern) {
  if (std::error_code ignored; fs::exists(pattern, ignored)) return false;
  const fs::path file = real_path(output);
  const fs::path whole = fs::absolute(pattern);
  if (fnmatch(real_path(whole).c_str(), file.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0) return true;
  return fnmatch(whole.filename().c_str(), file.filename().c_str(), FNM_PERIOD) == 0 &&
         std::ranges::any_of(existing_matches(whole.parent_path()),
                             [&](const fs::path& folder) { return is_same(folder, file.parent_path()); });
}

void require_apart(const fs::path& output, const std::vector<InputPath>& inputs) {
  const auto refuse = [&](const auto&... harm) {
    reject("writing ", output, " would ", harm..., "; write to another place");
  };
  if (const fs::path owner = model_directory_owning(output); !owner.empty())
    refuse("change a part of the model directory ", owner);
  for (const InputPath& input : inputs) {
    for (const fs::path& file : existing_matches(input.path)) {
      if (is_same(output, file)) refuse("replace ", input.role, ", ", file.lexically_normal());
    }
    if (std::error_code ignored; !fs::is_directory(input.path, ignored)) {
      if (joins_pattern(output, input.path)) refuse("add to ", input.role, ", ", input.path);
    } else if (input.may_hold_pictures && joins_pictures(output, input.path)) {
      refuse("change the folder of pictures of ", input.role, ", ", input.path);
    }
  }
}

/// A model does not need its job, and a command reports the faults of a job file itself. So a job that does
/// not resolve gives its absolute paths, and one that does not parse gives none.
Setting job_of(const CommandInputs& command) {
  const fs::path& subject = command.subject;
  std::error_code ignored;
  Setting job;
  try {
    if (fs::is_directory(subject, ignored)) {
      const fs::path model_dir = model_directory_of(subject);
      job = parse_stored_job(stored_job_text(model_dir).value_or("{}"), model_dir);
      return resolve_job(job, {});
    }
    if (!fs::is_regular_file(subject, ignored) || subject.extension() == ".lockstep" ||
        looks_like_keras_file(subject))
      return job;
    job = load_yaml(subject);
    return resolve_job(job, command.overrides);
  } catch (const InputError&) {
    return job;
  }
}

std::vector<InputPath> inputs_of(const CommandInputs& command) {
  std::vector<InputPath> inputs;
  inputs.reserve(command.files.size());
  for (const fs::path& file : command.files) {
    if (!file.empty()) inputs.push_back({file, "an input", true});
  }
  if (command.subject.empty()) return inputs;
  inputs.push_back({command.subject, "the job or model that is read"});
  std::error_code ignored;
  const bool is_trained = fs::is_directory(command.subject, ignored);
  for (InputPath& input : inputs_of(job_of(command))) {
    // A trained model has no more use for the one that it started from, and may replace it.
    if (is_trained && input.role.starts_with("train.warm_start_from")) continue;
    input.role = "the job's " + input.role;
    inputs.push_back(std::move(input));
  }
  if (!is_trained) return inputs;
  for (const char* name : kModelFiles) {  // for their hard links
    if (const fs::path file = command.subject / name; fs::exists(file, ignored))
      inputs.push_back({file, "a part of the model directory"});
  }
  return inputs;
}

/// A folder without a list of its pictures is searched, and the grids of samples would be found in it.
void require_samples_apart(const Setting& job) {
  const fs::path model_dir = job["model_dir"].text();
  if (!estimator_type(job).make_gan || is_model_directory(model_dir)) return;
  for (const Setting& data : {job["data"]["train"], job["data"]["eval"]}) {
    if (!data || data["format"].text() != "image_folder" || data["captions"]) continue;
    const fs::path folder = data["path"].text();
    std::error_code ignored;
    if (fs::exists(folder / "metadata.jsonl", ignored) || fs::exists(folder / "metadata.csv", ignored))
      continue;
    if (!lies_in(model_dir, folder)) continue;
    job["model_dir"].reject("its samples would join the pictures in ", folder, "; use a folder outside that");
  }
}

}  // namespace

void require_harmless_output(const fs::path& output, const CommandInputs& inputs) {
  if (output.empty()) return;
  require_apart(output, inputs_of(inputs));
  if (access(output.c_str(), F_OK) == 0 && access(output.c_str(), W_OK) != 0 && errno == EACCES)
    reject(output, " is write-protected; write to another place");
}

void require_harmless_outputs(const Setting& job, const fs::path& job_file) {
  require_samples_apart(job);
  const Setting dump_dir = job["compiler"]["dump_dir"];
  if (!dump_dir) return;
  std::vector<InputPath> inputs = inputs_of(job);
  inputs.push_back({job_file, "the job file"});
  const fs::path folder = dump_dir.text();
  std::error_code ignored;
  located(dump_dir.where(), [&] {
    if (!fs::is_directory(folder, ignored)) require_apart(folder, inputs);
    require_apart(folder / "batch1-0-traced.txt", inputs);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      if (is_compiler_dump(entry.path())) require_apart(entry.path(), inputs);
    }
  });
}

}  // namespace lockstep::detail
