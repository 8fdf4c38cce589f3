#include "resume/fresh_start.h"

#include <utility>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/directory_lock.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/job_inputs.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/model_directory.h"

namespace lockstep::detail::inline libjobs {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStoredJob = "job.yaml";

bool is_stored_job(const fs::path& job_file, const fs::path& folder) {
  if (job_file.empty()) return false;  // a program wrote the job
  const fs::path file = real_path(job_file);
  return (file == folder || file == folder / kStoredJob) && is_replaceable(folder / kStoredJob);
}

void require_movable(const fs::path& folder, const Setting& job, const fs::path& job_file) {
  const auto require_outside = [&](const fs::path& path, const std::string& role) {
    if (!lies_within(path, folder)) return;
    reject("--fresh cannot move ", folder, " aside, since it holds ", role, ", ", path,
           "; use another model_dir");
  };
  require_outside(fs::current_path(), "the working directory");
  if (!job_file.empty() && !is_stored_job(job_file, folder)) require_outside(job_file, "the job file");
  for (const InputPath& input : inputs_of(job)) {
    if (input.role.starts_with("train.warm_start_from")) continue;
    for (const fs::path& file : existing_matches(input.path)) require_outside(file, input.role);
  }
}

void set_warm_start_path(Setting& job, const std::string& path) {
  Setting train = job["train"];
  Setting source = train["warm_start_from"];
  if (source.is_map()) source.set("path", Setting::scalar(path));
  train.set("warm_start_from", source.is_map() ? source : Setting::scalar(path));
  job.set("train", train);
}

}  // namespace

FreshStart::FreshStart(Setting job, const fs::path& job_file, Communicator& communicator)
    : job_(std::move(job)) {
  const std::string moved_source = from_first_rank(communicator, [&]() -> std::string {
    folder_ = real_path(job_["model_dir"].text());
    if (!is_model_directory(folder_)) return "";
    require_movable(folder_, job_, job_file);
    const fs::path source = warm_start_path(job_);
    const bool source_moves = !source.empty() && lies_within(real_path(source), folder_);
    const fs::path within = source_moves ? real_path(source).lexically_relative(folder_) : "";
    const bool runs_stored_job = is_stored_job(job_file, folder_);
    const DirectoryLock lock(folder_);
    aside_ = move_aside(folder_);
    log_info("moved the old model directory to ", aside_);
    // If this run is killed while it starts, the same command must still find its job.
    if (runs_stored_job) fs::copy_file(aside_ / kStoredJob, folder_ / kStoredJob);
    return source_moves ? real_path(aside_ / within) : "";
  });
  if (!moved_source.empty()) set_warm_start_path(job_, moved_source);
}

// The rename fails unless the new folder is still empty, so it never costs another job its files.
void FreshStart::undo() const {
  if (aside_.empty()) return;
  std::error_code error;
  if (!fs::exists(folder_ / kLockFile, error)) fs::remove(folder_ / kStoredJob, error);
  fs::rename(aside_, folder_, error);
  log_info(error ? "the old model directory stays at " : "moved the old model directory back to ",
           error ? aside_ : folder_);
}

}  // namespace lockstep::detail::inline libjobs
