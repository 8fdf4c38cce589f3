#include "lockstep/estimator.h"

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/text.h"
#include "predictor_state.h"
#include "run/evaluation.h"
#include "run/explaining.h"
#include "run/training.h"

namespace lockstep {
namespace {

using detail::Evaluation;
using detail::Session;

Evaluation checked_evaluation(const ModelFn& model_fn, const RunConfig& config, const Dataset& dataset,
                              const std::vector<detail::ModelInput>& features) {
  std::optional<Evaluation> evaluation;
  detail::together(*config.communicator, [&] { evaluation.emplace(model_fn, dataset, features); });
  return std::move(*evaluation);
}

}  // namespace

Estimator::Estimator(ModelFn model_fn, RunConfig config)
    : model_fn_(std::move(model_fn)), config_(detail::with_communicator(std::move(config))) {
  if (!model_fn_) detail::reject("an estimator needs a model function");
}

std::int64_t Estimator::train(const Dataset& dataset, const TrainOptions& options) const {
  detail::Training training(model_fn_, config_, dataset, options);
  training.run();
  return training.step();
}

Metrics Estimator::evaluate(const Dataset& dataset) const {
  Session session(config_);
  const detail::Manifest stored = session.require_checkpoint();
  return checked_evaluation(model_fn_, config_, dataset, stored.model.inputs)
      .run(session, stored.progress.step);
}

Predictions Estimator::predict(const Dataset& dataset) const {
  const auto retrace = [&](const detail::SavedModel& stored) {
    return trace_predict(model_fn_, stored.inputs);
  };
  return Predictor(std::make_unique<Predictor::State>(config_, retrace)).predict(dataset);
}

Metrics Estimator::train_and_evaluate(const Dataset& train_data, const Dataset& eval_data,
                                      const TrainOptions& options,
                                      const EvalOptions& /*eval_options*/) const {
  detail::Training training(model_fn_, config_, train_data, options);
  const Evaluation evaluation = checked_evaluation(model_fn_, config_, eval_data, training.model().inputs);
  detail::together(*config_.communicator, [&] { evaluation.read_through(config_.communicator->rank()); });
  const bool trained = training.run();
  Session session(config_);
  Metrics metrics = evaluation.run(session, session.require_checkpoint().progress.step);
  if (trained) training.log_evaluation(metrics);
  return metrics;
}

Explanation Estimator::explain(const Dataset& dataset, const ExplainOptions& options) const {
  detail::require_batch_size(dataset);
  const detail::ModelData data = detail::prepare_new(dataset);
  const detail::TrainGraph traced = trace_train(model_fn_, data.inputs());
  const std::int64_t batch = std::min(dataset.batch_size(), dataset.source()->rows());
  return detail::explain({.mode = "train", .layers = traced.trace->layers(), .batch = batch}, traced.graph,
                         data.columns, Session(config_).target(), options);
}

}  // namespace lockstep
