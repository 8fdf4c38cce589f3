#include "lockstep/detail/output_guard.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/model_directory.h"
#include "lockstep/detail/stored_job.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;

bool is_same(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

/// A folder of images may consist of links to files and folders elsewhere.
bool has_link_to(const fs::path& folder, const fs::path& output) {
  constexpr int kDeepestFolder = 16;
  std::error_code error, ignored;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
       !error && entry != end(entry); entry.increment(error)) {
    if (entry.depth() >= kDeepestFolder || entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    else if (entry->is_symlink(ignored) && lies_within(output, entry->path()))
      return true;
  }
  return false;
}

bool joins_images(const fs::path& output, const fs::path& folder) {
  if (!is_read_with_images(output) && !is_read_with_images(real_path(output))) return false;
  return lies_within(output, folder) || has_link_to(folder, output);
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

}  // namespace

void require_no_overwrite(const fs::path& output, const std::vector<InputPath>& inputs) {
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
    } else if (input.may_hold_images && joins_images(output, input.path)) {
      refuse("change the folder of pictures of ", input.role, ", ", input.path);
    }
  }
}

std::vector<InputPath> inputs_of_subject(const fs::path& subject, const Setting& job) {
  std::vector<InputPath> inputs = {{subject, "the job or model that is read"}};
  std::error_code ignored;
  const bool is_trained = fs::is_directory(subject, ignored);
  for (InputPath& input : inputs_of(job)) {
    // A trained model has no more use for the one that it started from, and may replace it.
    if (is_trained && input.role.starts_with("train.warm_start_from")) continue;
    input.role = "the job's " + input.role;
    inputs.push_back(std::move(input));
  }
  for (const char* name : kModelFiles) {  // for their hard links
    if (fs::exists(subject / name, ignored))
      inputs.push_back({subject / name, "a part of the model directory"});
  }
  return inputs;
}

std::vector<InputPath> inputs_of_model(const fs::path& model) {
  try {
    const fs::path model_dir = model_directory_of(model);
    const std::optional<std::string> text =
        fs::is_directory(model_dir) ? stored_job_text(model_dir) : std::nullopt;
    return inputs_of_subject(model, parse_stored_job(text.value_or("{}"), model_dir));
  } catch (const InputError&) {
    return inputs_of_subject(model, {});  // a model does not need its job
  }
}

void require_harmless_output(const fs::path& output, const std::vector<InputPath>& inputs) {
  require_no_overwrite(output, inputs);
  if (access(output.c_str(), F_OK) == 0 && access(output.c_str(), W_OK) != 0 && errno == EACCES)
    reject(output, " is write-protected; write to another place");
}

}  // namespace lockstep::detail::inline libstore
