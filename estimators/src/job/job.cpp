#include "lockstep/job.h"

#include <chrono>

#include "job/job_schema.h"
#include "job/open_job.h"
#include "job/run_settings.h"
#include "job/status_keeper.h"
#include "job/stored_job.h"
#include "job/yaml.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/devices.h"
#include "lockstep/distributed.h"
#include "lockstep/op_library.h"
#include "run/fingerprints.h"

namespace lockstep {
namespace detail {
namespace {

namespace fs = std::filesystem;

using Clock = std::chrono::steady_clock;

/// Rank 0 reads a stored job for all, since it alone need see a model directory.
Setting read_job(const fs::path& path, Communicator& communicator) {
  const std::string text = from_first_rank(communicator, [&] {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) return std::string();
    const std::optional<std::string> stored = stored_job_text(path);
    if (!stored)
      reject(path, " is a folder in which no job was trained; name a job file or a model directory");
    return *stored;
  });
  Setting job;
  together(communicator, [&] { job = text.empty() ? load_yaml(path) : parse_stored_job(text, path); });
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

Setting agreed_job(const fs::path& path, const std::vector<std::string>& overrides,
                   Communicator& communicator) {
  Setting job = read_job(path, communicator);
  together(communicator, [&] {
    job = resolve_job(job, overrides);
    const Setting plugins = job["plugins"];
    for (const std::string& file : plugins.texts()) located(plugins.where(), [&] { load_op_library(file); });
    train_options_of(job);
    eval_options_of(job);
    if (const auto seconds = config_of(job, nullptr).deadline) set_deadline(*seconds);
  });
  require_same(communicator, [&](Fingerprint& fingerprint) {
    fingerprint.add_build();
    Setting common = job;
    common.set("device", Setting::scalar(device_kind(job["device"].text())));
    describe(common, "", fingerprint);
  });
  return job;
}

std::optional<Metrics> train_job(const Setting& job, const std::shared_ptr<Communicator>& communicator) {
  const Clock::time_point started = Clock::now();
  const fs::path model_dir = job["model_dir"].text();
  const std::optional<Supervision> supervisor = Supervision::from_environment();
  const Supervision supervision = supervisor.value_or(Supervision());
  const JobIdentity identity = supervisor ? identity_of(job) : JobIdentity();
  const auto status =
      std::make_shared<StatusKeeper>(model_dir, communicator->rank(), supervisor.has_value(), identity);
  try {
    require_unchanged(identity, supervision.identity, *communicator);
    await_model_dir(model_dir, supervision, *communicator);
    const OpenJob open(job, communicator, Use::train);
    const std::chrono::duration<double> opening = Clock::now() - started;
    std::optional<Metrics> metrics = open.train(status, supervision.seconds_used + opening.count());
    status->succeed();
    return metrics;
  } catch (const std::exception& error) {
    status->fail(error);
    throw;
  }
}

}  // namespace
}  // namespace detail

using detail::OpenJob;
using detail::Use;

Job::Job(const std::filesystem::path& path, const std::vector<std::string>& overrides,
         std::shared_ptr<Communicator> communicator)
    : communicator_(communicator ? std::move(communicator) : world()),
      settings_(std::make_shared<detail::Setting>(detail::agreed_job(path, overrides, *communicator_))) {}

std::optional<Metrics> Job::train() const { return detail::train_job(*settings_, communicator_); }
Metrics Job::evaluate() const { return OpenJob(*settings_, communicator_, Use::evaluate).evaluate(); }

Explanation Job::explain(const ExplainOptions& options) const {
  return OpenJob(*settings_, communicator_, Use::explain).explain(options);
}

}  // namespace lockstep
