#include "job/open_job.h"

#include <algorithm>

#include "job/frame_index.h"
#include "job/gan_settings.h"
#include "job/job_data.h"
#include "job/job_schema.h"
#include "job/run_settings.h"
#include "lockstep/detail/agreement.h"

namespace lockstep::detail {

OpenJob::OpenJob(Setting job, const std::shared_ptr<Communicator>& communicator, Use use)
    : job_(std::move(job)), type_(estimator_type(job_)) {
  if (use != Use::explain) stored_ = stored_model(job_["model_dir"].text(), *communicator);
  together(*communicator, [&] {
    open_data(use);
    if (!type_.make) return;
    const Setting estimator = estimator_to_build(job_, stored_, train_, use == Use::train);
    estimator_ = type_.make(estimator, job_["optimizer"], config_of(job_, communicator));
  });
  if (const HeldRows held = held_rows(*communicator, use); job_["eval"]["holdout"]) {
    const Holdout parts = split_rows(*train_, held);
    train_ = parts.train;
    eval_ = parts.eval;
  }
  if (type_.make_gan) estimator_ = type_.make_gan(job_, config_of(job_, communicator));
  const std::int64_t batch_size = job_["train"]["batch_size"].integer();
  if (train_)
    train_ = (job_["data"]["train"]["shuffle"].boolean() ? train_->shuffle() : *train_).batch(batch_size);
  const Setting eval_batch_size = job_["eval"]["batch_size"];
  if (eval_) eval_ = eval_->batch(eval_batch_size ? eval_batch_size.integer() : batch_size);
}

std::optional<Metrics> OpenJob::train(const std::shared_ptr<StatusKeeper>& status,
                                      double seconds_used) const {
  TrainOptions options = train_options_of(job_);
  options.hooks = {keeper_, status};
  if (const auto grids = type_.make_gan ? sample_grids_of(job_, *train_) : nullptr)
    options.hooks.push_back(grids);
  if (options.max_time) options.max_time = std::max(0.0, *options.max_time - seconds_used);
  const EvalOptions eval_options = eval_options_of(job_);
  if (eval_) {
    const Metrics metrics = estimator_->train_and_evaluate(*train_, *eval_, options, eval_options);
    return status->ending() == Ending::signal ? std::nullopt : std::optional(metrics);
  }
  if (eval_options.keep_best || eval_options.early_stopping) {
    job_["eval"][eval_options.keep_best ? "keep_best" : "early_stopping"].reject(
        "it would do nothing without data.eval or eval.holdout");
  }
  estimator_->train(*train_, options);
  return std::nullopt;
}

Metrics OpenJob::evaluate() const {
  if (!eval_) job_["data"].reject("evaluation needs data.eval or eval.holdout, found neither");
  return estimator_->evaluate(*eval_);
}

Explanation OpenJob::explain(const ExplainOptions& options) const {
  return estimator_->explain(*train_, options);
}

/// A GAN is judged by how like its data its samples are, so it needs no rows of its own for that.
bool OpenJob::evaluates_on_training_data(Use use) const {
  const Setting eval = job_["eval"];
  if (type_.make_gan == nullptr || job_["data"]["eval"] || eval["holdout"]) return false;
  return use == Use::evaluate || eval["every_steps"] || eval["every_epochs"] || eval["keep_best"].boolean() ||
         eval["early_stopping"];
}

void OpenJob::open_data(Use use) {
  for (const Setting& key : {job_["train"]["samples"], job_["eval"]["feature_extractor"]}) {
    if (key && !type_.make_gan) key.reject("it would do nothing, since the estimator is no GAN");
  }
  const data::ImageOptions pictures =
      type_.pictures ? type_.pictures(job_["estimator"]) : data::ImageOptions();
  const bool incomplete = type_.incomplete != nullptr && type_.incomplete(job_["estimator"]);
  if (use != Use::evaluate || job_["eval"]["holdout"] || incomplete || evaluates_on_training_data(use))
    open_training_data(pictures);
  if (evaluates_on_training_data(use)) eval_ = train_;
  if (job_["data"]["eval"] && use != Use::explain)
    eval_ = prepared(open_eval_data(job_, pictures, stored_, train_as_read_));
}

Dataset OpenJob::prepared(const Dataset& dataset) const {
  return type_.prepare ? type_.prepare(job_["estimator"], dataset) : dataset;
}

void OpenJob::open_training_data(const data::ImageOptions& pictures) {
  train_as_read_ = open_train_data(job_, pictures, stored_);
  train_ = without_frame_index(prepared(*train_as_read_), job_["estimator"], stored_);
  if (type_.adapt) {
    Setting estimator = job_["estimator"];
    type_.adapt(estimator, *train_->source());
    job_.set("estimator", estimator);
  }
}

/// Rank 0 checks the job against the model directory, which it alone need see, and tells the others.
HeldRows OpenJob::held_rows(Communicator& communicator, Use use) {
  const Setting share = job_["eval"]["holdout"];
  if (use == Use::explain) {
    if (!share) return {};
    return located(share.where(),
                   [&] { return draw_held_rows(*train_->source(), share.number(), job_["seed"].integer()); });
  }
  const std::string flags = from_first_rank(communicator, [&] {
    if (use == Use::evaluate && !share) {
      keeper_->open(job_, nullptr);
      return std::string();
    }
    const TrainingData data{*train_as_read_->source(), *train_->source()};
    keeper_->open(job_, &data);
    return std::string(keeper_->held_rows().begin(), keeper_->held_rows().end());
  });
  return {flags.begin(), flags.end()};
}

}  // namespace lockstep::detail
