#include "open_job.h"

#include <algorithm>

#include "job_data.h"
#include "lockstep/detail/agreement.h"
#include "schema/job_schema.h"

namespace lockstep::detail::inline libjobs {

OpenJob::OpenJob(Setting job, const Job::Parts& parts, Use use)
    : job_(std::move(job)), parts_(parts), type_(estimator_type(job_)), options_(run_options_of(job_)) {
  const std::shared_ptr<Communicator>& communicator = options_.config.communicator = parts.communicator;
  options_.config.quiet = parts.quiet;
  if (use != Use::explain) stored_ = stored_model(options_.config.model_dir, *communicator);
  pretrained_ = {job_["estimator"], stored_, use == Use::train, *communicator};
  const auto make = [&] {
    estimator_ = type_.make({job_, options_.config, stored_, train_, use == Use::train, pretrained_,
                             eval_.has_value(), parts.model_fn});
  };
  on_all_ranks(*communicator, [&] {
    if (use != Use::predict) open_data(use);
    if (!type_.makes_collectively()) make();
  });
  if (const HeldRows held = held_rows(*communicator, use); train_ && job_["eval"]["holdout"]) {
    const Holdout split = split_rows(*train_, held);
    train_ = split.train;
    eval_ = split.eval;
  }
  if (type_.makes_collectively()) make();
  if (train_)
    train_ =
        (job_["data"]["train"]["shuffle"].boolean() ? train_->shuffle() : *train_).batch(options_.batch_size);
  if (eval_) eval_ = eval_->batch(options_.eval_batch_size.value_or(options_.batch_size));
}

std::optional<Metrics> OpenJob::train(const std::shared_ptr<StatusWriter>& status,
                                      double seconds_used) const {
  TrainOptions options = options_.train;
  options.hooks = {recorder_, status};
  options.hooks.insert(options.hooks.end(), parts_.hooks.begin(), parts_.hooks.end());
  if (type_.makes_pictures() && options_.samples.every_steps > 0)
    options.hooks.push_back(type_.grids(*train_, options_.samples));
  if (options.max_time) options.max_time = std::max(0.0, *options.max_time - seconds_used);
  const EvalOptions& eval_options = options_.eval;
  if (eval_) {
    const Metrics metrics = estimator_->train_and_evaluate(*train_, *eval_, options, eval_options);
    return status->ending() == Ending::signal ? std::nullopt : std::optional(with_comparison(metrics));
  }
  if (eval_options.keep_best || eval_options.early_stopping) {
    job_["eval"][eval_options.keep_best ? "keep_best" : "early_stopping"].reject(
        "it would do nothing without data.eval or eval.holdout");
  }
  estimator_->train(*train_, options);
  return std::nullopt;
}

Metrics OpenJob::evaluate(bool with_importance) const {
  if (!eval_) job_["data"].reject("evaluation needs data.eval or eval.holdout, found neither");
  if (with_importance && type_.is_generative())
    reject("importance is for a model that predicts labels, and not for a GAN");
  Metrics metrics = with_comparison(estimator_->evaluate(*eval_));
  if (!with_importance) return metrics;
  for (const auto& [column, rise] : estimator_->importance(*eval_)) metrics["importance/" + column] = rise;
  return metrics;
}

Metrics OpenJob::with_comparison(Metrics metrics) const {
  if (!type_.compares_with_training_data() || !train_ || eval_->source() == train_->source()) return metrics;
  for (const auto& [name, value] : type_.compare(*estimator_, *train_, *eval_)) metrics[name] = value;
  return metrics;
}

Explanation OpenJob::explain(const ExplainOptions& options) const {
  return estimator_->explain(*train_, options);
}

bool OpenJob::evaluates_on_training_data(Use use) const {
  const Setting eval = job_["eval"];
  if (!type_.evaluates_on_training_data() || job_["data"]["eval"] || eval["holdout"]) return false;
  return use == Use::evaluate || eval["every_steps"] || eval["every_epochs"] || eval["keep_best"].boolean() ||
         eval["early_stopping"];
}

void OpenJob::open_data(Use use) {
  for (const Setting& key : {job_["train"]["samples"], job_["eval"]["feature_extractor"]}) {
    if (key && !type_.makes_pictures())
      key.reject("it would do nothing, since the estimator is no GAN",
                 type_.is_generative() ? " of pictures" : "");
  }
  Setting estimator = job_["estimator"];
  // A program's data may be gone. The stored job then has all that adapting filled in.
  const bool is_gone =
      is_programs_data(job_["data"]["train"]) && std::holds_alternative<std::monostate>(parts_.train_data);
  const bool would_help = type_.needs_adapting(estimator) || type_.compares_with_training_data();
  if (use != Use::evaluate || job_["eval"]["holdout"] || evaluates_on_training_data(use) ||
      (would_help && !is_gone)) {
    train_as_read_ = open_train_data(job_, stored_, pretrained_.pictures(), parts_.train_data);
    train_ = type_.adapt(estimator, type_.prepare(estimator, *train_as_read_), stored_);
    job_.set("estimator", estimator);
  }
  if (evaluates_on_training_data(use)) eval_ = train_;
  if (job_["data"]["eval"] && use != Use::explain)
    eval_ = type_.prepare(estimator, open_eval_data(job_, stored_, train_as_read_, parts_.eval_data));
}

/// Rank 0 checks the job against the model directory, which it alone need see, and tells the others.
HeldRows OpenJob::held_rows(Communicator& communicator, Use use) {
  const Setting share = job_["eval"]["holdout"];
  if (use == Use::explain) {
    if (!share) return {};
    return located(share.where(), [&] {
      RowHistory draw{.share = share.number(), .seed = job_["seed"].integer()};
      const std::optional<HoldoutRule> rule = holdout_rule_of(job_);
      return rule ? choose_held_rows(*rule, *train_as_read_->source(), draw)
                  : draw_held_rows(*train_->source(), draw.share, draw.seed);
    });
  }
  const std::string flags = from_first_rank(communicator, [&] {
    if (use == Use::predict || (use == Use::evaluate && !share)) {
      recorder_->open(job_, nullptr);
      return std::string();
    }
    const TrainingData data{*train_as_read_->source(), *train_->source()};
    recorder_->open(job_, &data);
    return std::string(recorder_->held_rows().begin(), recorder_->held_rows().end());
  });
  return {flags.begin(), flags.end()};
}

}  // namespace lockstep::detail::inline libjobs
