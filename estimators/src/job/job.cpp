#include "lockstep/job.h"

#include <algorithm>
#include <chrono>

#include "job/datasets.h"
#include "job/gan_settings.h"
#include "job/job_schema.h"
#include "job/run_settings.h"
#include "job/status_keeper.h"
#include "job/stored_job.h"
#include "job/yaml.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/distributed.h"
#include "lockstep/op_library.h"
#include "run/fingerprints.h"

namespace lockstep {
namespace detail {
namespace {

namespace fs = std::filesystem;

using Clock = std::chrono::steady_clock;

enum class Use : std::uint8_t { train, evaluate, explain };

/// A job with the data that one use of it needs, opened and checked on every rank.
class OpenJob {
 public:
  OpenJob(Setting job, const std::shared_ptr<Communicator>& communicator, Use use)
      : job_(std::move(job)), type_(estimator_type(job_)) {
    together(*communicator, [&] {
      open_data(use);
      if (use != Use::explain && communicator->rank().index == 0) compare_with_stored_job(job_, facts_);
      if (type_.make)
        estimator_ = type_.make(job_["estimator"], job_["optimizer"], config_of(job_, communicator));
    });
    if (type_.make_gan) estimator_ = type_.make_gan(job_, config_of(job_, communicator));
    const std::int64_t batch_size = job_["train"]["batch_size"].integer();
    if (train_)
      train_ = (job_["data"]["train"]["shuffle"].boolean() ? train_->shuffle() : *train_).batch(batch_size);
    const Setting eval_batch_size = job_["eval"]["batch_size"];
    if (eval_) eval_ = eval_->batch(eval_batch_size ? eval_batch_size.integer() : batch_size);
  }

  /// `seconds_used` have already passed of train.max_time.
  std::optional<Metrics> train(const std::shared_ptr<StatusKeeper>& status, double seconds_used) const {
    TrainOptions options = train_options_of(job_);
    options.hooks = {job_keeper(job_, facts_), status};
    if (const auto grids = type_.make_gan ? sample_grids_of(job_, *train_) : nullptr)
      options.hooks.push_back(grids);
    if (options.max_time) options.max_time = std::max(0.0, *options.max_time - seconds_used);
    const EvalOptions eval_options = eval_options_of(job_);
    if (eval_) {
      const Metrics metrics = estimator_->train_and_evaluate(*train_, *eval_, options, eval_options);
      return status->ending() == Ending::signal ? std::nullopt : std::optional(metrics);
    }
    if ((eval_options.keep_best || eval_options.early_stopping) &&
        rank_of(*estimator_->config().communicator) == 0)
      warn("eval.keep_best and eval.early_stopping do nothing without data.eval or eval.holdout");
    estimator_->train(*train_, options);
    return std::nullopt;
  }

  Metrics evaluate() const {
    if (!eval_) job_["data"].reject("evaluation needs data.eval or eval.holdout, found neither");
    return estimator_->evaluate(*eval_);
  }

  Explanation explain(const ExplainOptions& options) const { return estimator_->explain(*train_, options); }

 private:
  /// A GAN is judged by how like its data its samples are, so it needs no rows of its own for that.
  bool evaluates_on_training_data(Use use) const {
    const Setting eval = job_["eval"];
    if (type_.make_gan == nullptr || job_["data"]["eval"] || eval["holdout"]) return false;
    return use == Use::evaluate || eval["every_steps"] || eval["every_epochs"] ||
           eval["keep_best"].boolean() || eval["early_stopping"];
  }

  void open_data(Use use) {
    for (const Setting& key : {job_["train"]["samples"], job_["eval"]["feature_extractor"]}) {
      if (key && !type_.make_gan) key.reject("it would do nothing, since the estimator is no GAN");
    }
    const data::ImageOptions pictures =
        type_.pictures ? type_.pictures(job_["estimator"]) : data::ImageOptions();
    const bool incomplete = type_.incomplete != nullptr && type_.incomplete(job_["estimator"]);
    if (use != Use::evaluate || job_["eval"]["holdout"] || incomplete || evaluates_on_training_data(use))
      open_training_data(pictures);
    if (evaluates_on_training_data(use)) eval_ = train_;
    if (const Setting eval = job_["data"]["eval"]; eval && use != Use::explain)
      eval_ = prepared(open_eval_dataset(eval, job_["data"]["train"], pictures));
  }

  Dataset prepared(const Dataset& dataset) const {
    return type_.prepare ? type_.prepare(job_["estimator"], dataset) : dataset;
  }

  void open_training_data(const data::ImageOptions& pictures) {
    train_ = prepared(open_dataset(job_["data"]["train"], pictures));
    facts_ = data_facts(job_, *train_->source());
    if (type_.adapt) {
      Setting estimator = job_["estimator"];
      type_.adapt(estimator, *train_->source());
      job_.set("estimator", estimator);
    }
    if (const Setting share = job_["eval"]["holdout"]) {
      const Holdout parts =
          located(share.where(), [&] { return holdout(*train_, share.number(), job_["seed"].integer()); });
      train_ = parts.train;
      eval_ = parts.eval;
    }
  }

  Setting job_;
  const EstimatorType& type_;
  DataFacts facts_;
  std::optional<Dataset> train_, eval_;
  std::optional<Estimator> estimator_;
};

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
