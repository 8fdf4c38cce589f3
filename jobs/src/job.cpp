#include "lockstep/job.h"

#include <chrono>

#include "guards.h"
#include "keys/run_keys.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/fingerprints.h"
#include "lockstep/detail/model_directory.h"
#include "lockstep/detail/stored_job.h"
#include "lockstep/detail/yaml.h"
#include "lockstep/distributed.h"
#include "lockstep/op_library.h"
#include "open_job.h"
#include "resume/fresh_start.h"
#include "resume/status_writer.h"
#include "schema/job_schema.h"

namespace lockstep {
namespace detail::inline libjobs {
namespace {

namespace fs = std::filesystem;

using Clock = std::chrono::steady_clock;

/// Rank 0 reads a stored job for all, since it alone need see a model directory. A checkpoint's own folder
/// stands for its directory's job, with that checkpoint as the model.
Setting read_job(const fs::path& path, Communicator& communicator) {
  const fs::path model_dir = from_first_rank(communicator, [&] { return model_directory_of(path).string(); });
  const std::string text = from_first_rank(communicator, [&] {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) return std::string();
    const std::optional<std::string> stored = stored_job_text(model_dir);
    if (!stored && newest_step(model_dir))
      reject(path,
             " holds a model that a C++ program trained without a job; train and evaluate it with that ",
             "program's Estimator");
    if (!stored)
      reject(path, " is a folder in which no job was trained; name a job file or a model directory");
    return *stored;
  });
  Setting job;
  on_all_ranks(communicator, [&] {
    job = text.empty() ? load_yaml(path) : read_stored_job(text, model_dir);
    if (!text.empty() && model_dir != path) job.set("model_dir", Setting::scalar(real_path(path)));
  });
  return job;
}

/// Hosts may have the same files in different places, and the data is compared later, so paths are left out.
void describe(const Setting& setting, const std::string& key, Fingerprint& fingerprint) {
  if (setting.is_scalar()) {
    fingerprint.add(key, setting.text().starts_with('/') ? "a path" : setting.summary());
  } else if (setting.is_list()) {
    for (std::size_t at = 0; at < setting.items().size(); ++at)
      describe(setting.items()[at], cat(key, '[', at, ']'), fingerprint);
  } else {
    for (const auto& [name, value] : setting.entries())
      describe(value, key.empty() ? name : cat(key, '.', name), fingerprint);
  }
}

Setting agreed_job(Setting job, const fs::path& path, const std::vector<std::string>& overrides,
                   Communicator& communicator) {
  on_all_ranks(communicator, [&] {
    job = resolve_job(job, overrides);
    const RunOptions options = run_options_of(job);
    for (const std::string& file : options.plugins)
      located(job["plugins"].where(), [&] { load_op_library(file); });
    if (options.config.deadline) set_deadline(*options.config.deadline);
  });
  require_same(communicator, [&](Fingerprint& fingerprint) {
    fingerprint.add_build();
    Setting common = job;
    common.set("device", Setting::scalar(device_kind(job["device"].text())));
    describe(common, "", fingerprint);
  });
  on_first_rank(communicator, [&] { require_harmless_outputs(job, path); });
  return job;
}

/// A job writes more files than an estimator, which checks the folder itself.
void require_own_model_dir(const Setting& job) {
  const fs::path model_dir = job["model_dir"].text();
  located(job["model_dir"].where(), [&] {
    for (const char* name : {"job.yaml", "status.json"}) require_replaceable(model_dir / name);
    require_usable_as_model_directory(model_dir);
    if (!job["train"]["profile"].boolean()) return;
    for (const char* name : {"profile.txt", "profile.json"}) require_replaceable(model_dir / name);
  });
}

std::optional<Metrics> train_job(const Setting& job, const fs::path& path, Job::Start start,
                                 const Job::Parts& parts) {
  const std::shared_ptr<Communicator>& communicator = parts.communicator;
  const Clock::time_point started = Clock::now();
  const fs::path model_dir = job["model_dir"].text();
  const std::optional<Supervision> supervisor = Supervision::from_environment();
  const Supervision supervision = supervisor.value_or(Supervision());
  const JobIdentity identity = supervisor ? identity_of(job) : JobIdentity();
  const auto status =
      std::make_shared<StatusWriter>(model_dir, communicator->rank(), supervisor.has_value(), identity);
  std::optional<FreshStart> fresh;
  try {
    require_unchanged(identity, supervision.identity, *communicator);
    await_model_dir(model_dir, supervision, *communicator);
    if (start == Job::Start::fresh) fresh.emplace(job, path, *communicator);
    on_first_rank(*communicator, [&] {
      require_own_model_dir(job);
      status->start(job);
    });
    const OpenJob open(fresh ? fresh->job() : job, parts, Use::train);
    const std::chrono::duration<double> opening = Clock::now() - started;
    std::optional<Metrics> metrics = open.train(status, supervision.seconds_used + opening.count());
    status->succeed();
    return metrics;
  } catch (const std::exception& error) {
    if (fresh && !status->has_begun()) fresh->undo();
    status->fail(error);
    throw;
  }
}

}  // namespace

}  // namespace detail::inline libjobs

using detail::OpenJob;
using detail::Use;

Job::Job(Parts parts) {
  if (!parts.communicator) parts.communicator = world();
  parts_ = std::make_shared<Parts>(std::move(parts));
}

Job::Job(const std::filesystem::path& path, const std::vector<std::string>& overrides,
         std::shared_ptr<Communicator> communicator)
    : Job(path, overrides, Parts{.communicator = std::move(communicator)}) {}

Job::Job(const std::filesystem::path& path, const std::vector<std::string>& overrides, Parts parts)
    : Job(std::move(parts)) {
  Communicator& ranks = *parts_->communicator;
  path_ = path.empty() ? path : std::filesystem::absolute(path);
  settings_ = std::make_shared<detail::Setting>(
      detail::agreed_job(detail::read_job(path, ranks), path, overrides, ranks));
}

Job Job::from_yaml(std::string_view yaml, Parts parts) {
  Job job(std::move(parts));
  Communicator& ranks = *job.parts_->communicator;
  detail::Setting given;
  detail::on_all_ranks(ranks, [&] { given = detail::parse_program_yaml(yaml); });
  job.settings_ = std::make_shared<detail::Setting>(detail::agreed_job(given, {}, {}, ranks));
  return job;
}

std::optional<Metrics> Job::train(Start start) const {
  return detail::train_job(*settings_, path_, start, *parts_);
}

Metrics Job::evaluate(bool with_importance) const {
  return OpenJob(*settings_, *parts_, Use::evaluate).evaluate(with_importance);
}

Explanation Job::explain(const ExplainOptions& options) const {
  return OpenJob(*settings_, *parts_, Use::explain).explain(options);
}

Predictor Job::predictor() const { return OpenJob(*settings_, *parts_, Use::predict).predictor(); }

}  // namespace lockstep
