#include "lockstep/detail/model_directory.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <optional>
#include <regex>
#include <string>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/files.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;

bool path_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string start_of(const fs::path& file) {
  std::string start(512, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (!stream || stream.read(start.data(), std::ssize(start)).bad())
    throw_file_error(errno, file, ": cannot read");
  start.resize(stream.gcount());
  return start;
}

/// Whether a file starts as Lockstep writes it. False for metrics.jsonl, which other tools' logs resemble.
bool has_lockstep_header(const fs::path& file) {
  static const std::map<std::string, std::regex> beginnings = {
      {"job.yaml", std::regex("^# The job that Lockstep last ran")},
      {"status.json", std::regex(R"("format": ?"lockstep\.status")")},
      {"report.html",
       std::regex(R"(content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">)")},
      {"profile.txt", std::regex("^a step of .* on rank 0")},
      {"profile.json", std::regex(R"(^\{"traceEvents": \[\n)")},
      {kLockFile, std::regex(R"(^\S+ \d+\n$)")},
      {kLeaseFile, std::regex(R"(^lockstep\.lease )")}};
  const auto beginning = beginnings.find(file.filename());
  std::error_code ignored;
  return beginning != beginnings.end() && path_exists(file) && !fs::is_directory(file, ignored) &&
         std::regex_search(start_of(file), beginning->second);
}

/// Whether `file` is a log that a shell or scheduler may create first: train.log, slurm-7.out, job.o7.
bool is_log(const fs::path& file) {
  static const std::regex name(
      R"(.*\.(log|out|err|[oe]\d+)(\.\d+)?|(.*[-_.])?(logs?|(std)?(out|err)|output|errors?)([-_\d][^.]*)?(\.txt)?)",
      std::regex::icase);
  return std::regex_match(file.filename().string(), name);
}

bool is_model_file_name(const fs::path& name) { return std::ranges::count(kModelFiles, name.string()) > 0; }

/// The first file below a folder that shows it to be in use for something else.
std::optional<fs::path> users_file_in(const fs::path& folder, bool is_top) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    if (is_top && is_model_file_name(path.filename())) {
      if (!is_replaceable(path)) return path;
    } else if (path.filename().string().starts_with('.')) {
      continue;
    } else if (entry.is_directory(ignored)) {
      if (entry.is_symlink(ignored) && !is_top) return path;
      if (auto found = users_file_in(path, false)) return found;
    } else if (!is_log(path) && !is_compiler_dump(path) && entry.file_size(ignored) != 0) {
      return path;
    }
  }
  return std::nullopt;
}

/// `within` is relative to a model directory.
bool is_part(const fs::path& within) {
  static const std::regex part(R"((checkpoints|tensorboard)(/.*)?|samples/step-\d+\.png)");
  return is_model_file_name(*within.begin()) || std::regex_match(within.string(), part);
}

}  // namespace

// Before its first checkpoint, a run has made its lock file and then `checkpoints`.
bool is_model_directory(const fs::path& folder) {
  if (has_own_checkpoint(folder)) return true;
  if (!path_exists(folder / kLockFile) || !is_replaceable(folder / kLockFile)) return false;
  for (const char* name : {"job.yaml", "status.json", "report.html"}) {
    if (has_lockstep_header(folder / name)) return true;
  }
  std::error_code ignored;
  return fs::is_directory(folder / "checkpoints", ignored) && !users_file_in(folder / "checkpoints", false);
}

fs::path model_directory_owning(const fs::path& path) {
  for (const fs::path& spelling : {fs::absolute(path).lexically_normal(), real_path(path)}) {
    for (fs::path folder = spelling; folder.has_relative_path();) {
      folder = folder.parent_path();
      if (is_part(spelling.lexically_relative(folder)) && is_model_directory(folder)) return folder;
    }
  }
  return {};
}

void require_usable_as_model_directory(const fs::path& folder) {
  if (is_model_directory(folder)) return;
  if (const fs::path owner = model_directory_owning(folder); !owner.empty())
    reject(folder, " is a part of the model directory ", owner, "; use another model_dir");
  const std::optional<fs::path> file = users_file_in(folder, true);
  // The files may be those of a job that has started here meanwhile.
  if (!file || is_model_directory(folder)) return;
  reject(folder, " is not a model directory, and holds ", file->lexically_relative(folder),
         ", which Lockstep did not write; set model_dir to a new or empty folder");
}

bool is_replaceable(const fs::path& file) {
  std::error_code ignored;
  if (!path_exists(file)) return true;
  return !fs::is_directory(file, ignored) && (start_of(file).empty() || has_lockstep_header(file));
}

void require_replaceable(const fs::path& file) {
  if (is_replaceable(file)) return;
  reject("training would replace ", file,
         ", which Lockstep did not write; move it, or use another model_dir");
}

bool is_compiler_dump(const fs::path& file) {
  static const std::regex name(R"(batch\d+-\d+-\w+\.txt|kernels\.cu)");
  return std::regex_match(file.filename().string(), name);
}

// Making the new name first claims it, and a rename may replace an empty folder.
fs::path move_aside(const fs::path& folder) {
  std::error_code error;
  fs::path aside;
  for (int serial = 1; !fs::create_directory(aside = cat(folder.string(), ".old-", serial), error);
       ++serial) {
    if (error && error != std::errc::file_exists) throw_file_error(error.value(), "cannot make ", aside);
  }
  fs::rename(folder, aside, error);
  if (error) {
    fs::remove(aside);
    reject("cannot move ", folder, " aside: ", error.message(), "; use another model_dir");
  }
  fs::create_directory(folder);
  fs::permissions(folder, fs::status(aside).permissions() | fs::perms::owner_all, error);
  return aside;
}

}  // namespace lockstep::detail::inline libstore
