#include "lockstep/detail/job_inputs.h"

#include <fnmatch.h>

#include <utility>

#include "lockstep/detail/files.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;

/// Resolving a job makes each of its paths absolute.
void add_paths(const Setting& setting, const std::string& key, std::vector<InputPath>& inputs) {
  if (key == "model_dir" || key == "compiler") return;
  if (setting.is_scalar()) {
    if (setting.text().starts_with('/'))
      inputs.push_back({setting.text(), key, key.starts_with("data.") && key.ends_with("path")});
  } else if (setting.is_list()) {
    for (const Setting& item : setting.items()) add_paths(item, key, inputs);
  } else {
    for (const auto& [name, value] : setting.entries())
      add_paths(value, key.empty() ? name : cat(key, '.', name), inputs);
  }
}

}  // namespace

fs::path warm_start_path(const Setting& job) {
  const Setting source = job["train"]["warm_start_from"];
  if (!source) return {};
  return source.is_map() ? source["path"].text() : source.text();
}

std::vector<InputPath> inputs_of(const Setting& job) {
  std::vector<InputPath> inputs;
  add_paths(job, "", inputs);
  return inputs;
}

std::vector<fs::path> existing_matches(const fs::path& pattern) {
  std::vector<fs::path> matches(1);
  std::error_code ignored;
  for (const fs::path& part : fs::absolute(pattern)) {
    for (const fs::path& folder : std::exchange(matches, {})) {
      if (fs::exists(folder / part, ignored)) {
        matches.push_back(folder / part);
      } else if (part.native().find_first_of("*?[") != std::string::npos) {
        for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
          if (fnmatch(part.c_str(), entry.path().filename().c_str(), FNM_PERIOD) == 0)
            matches.push_back(entry.path());
        }
      }
    }
  }
  return matches;
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  std::error_code ignored;
  for (fs::path above : {fs::absolute(path).lexically_normal(), real_path(path)}) {
    for (; above.has_relative_path(); above = above.parent_path()) {
      if (fs::equivalent(above, folder, ignored)) return true;
    }
  }
  return false;
}

}  // namespace lockstep::detail::inline libstore
