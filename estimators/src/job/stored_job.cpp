#include "job/stored_job.h"

#include <set>
#include <utility>

#include "job/yaml.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/log.h"
#include "storage/checkpoints.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFile = "job.yaml";
constexpr std::string_view kHeader = "# The job that Lockstep last ran in this model directory.";

class JobKeeper final : public Hook {
 public:
  explicit JobKeeper(Setting job) : file_(fs::path(job["model_dir"].text()) / kFile), job_(std::move(job)) {
    job_.set("model_dir", Setting::scalar("."));  // so that the directory can be moved
  }

  void begin(TrainContext& context) override {
    if (context.step() == 0) store(context);
  }
  void after_checkpoint(TrainContext& context) override { store(context); }

 private:
  void store(const TrainContext& context) {
    if (context.rank() != 0 || std::exchange(stored_, true)) return;
    write_file(file_, cat(kHeader, '\n', to_yaml(job_)));
  }

  fs::path file_;
  Setting job_;
  bool stored_ = false;
};

void warn_of_changes(const Setting& now, const Setting& before, const std::string& key) {
  if (now == before) return;
  if (now.is_map() && before.is_map()) {
    std::set<std::string> names;
    for (const auto& [name, value] : now.entries()) names.insert(name);
    for (const auto& [name, value] : before.entries()) names.insert(name);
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

std::optional<std::string> stored_job_text(const fs::path& model_dir) {
  if (std::error_code ignored; !fs::exists(model_dir / kFile, ignored)) return std::nullopt;
  std::string text = read_file(model_dir / kFile);
  return text.starts_with(kHeader) ? std::optional(std::move(text)) : std::nullopt;
}

Setting parse_stored_job(const std::string& text, const fs::path& model_dir) {
  return parse_yaml(text, (model_dir / kFile).string(), fs::weakly_canonical(fs::absolute(model_dir)));
}

void compare_with_stored_job(const Setting& job) {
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
  }
}

std::shared_ptr<Hook> job_keeper(Setting job) { return std::make_shared<JobKeeper>(std::move(job)); }

}  // namespace lockstep::detail
