#include "lockstep/detail/text.h"
#include "lockstep/dnn_classifier.h"
#include "lockstep/dnn_estimator.h"
#include "lockstep/layers.h"
#include "lockstep/weight_average.h"

namespace lockstep {
namespace {

// The rate of TensorFlow 1's estimators. That of TensorFlow 2, 0.001, hardly learns in a few epochs.
constexpr double kAdagradRate = 0.05;

EstimatorSpec dnn(const Scope& root, const Features& features, const Features& labels,
                  const DnnEstimatorOptions& options) {
  if (options.weight_average != 0) keep_average(root, {options.weight_average});
  const Scope scope = root.in("dnn");
  std::map<std::string, Summary> summaries;
  Tensor x = input_layer(options.input_layer_partitioner ? scope.partitioned() : scope, features,
                         options.feature_columns);
  for (std::size_t index = 0; index < options.hidden_units.size(); ++index) {
    const std::string name = detail::cat("hiddenlayer_", index);
    x = layers::dense(
        scope, x, {.units = options.hidden_units[index], .activation = options.activation_fn, .name = name});
    const std::string path = scope.in(name).path();
    summaries[path + "/fraction_of_zero_values"] = Summary::scalar(mean(cast(equal(x, 0), DType::float32)));
    summaries[path + "/activation"] = Summary::histogram(x);
    if (options.dropout != 0) x = layers::dropout(scope.in(name), x, {.rate = options.dropout});
    if (options.batch_norm)
      x = layers::batch_norm(scope.in(name), x, {.momentum = 0.999, .warm_up_momentum = true});
  }
  const Tensor logits =
      layers::dense(scope, x, {.units = options.head->logits_dimension(features), .name = "logits"});

  EstimatorSpec spec = options.head->spec(root, features, labels, logits);
  spec.optimizer =
      options.optimizer ? options.optimizer : optimizers::adagrad({.learning_rate = kAdagradRate});
  spec.summaries.merge(summaries);
  return spec;
}

RunConfig with_warm_start(RunConfig config, const WarmStart& warm_start) {
  if (!warm_start.path.empty()) config.warm_start_from = warm_start;
  return config;
}

template <class Options>
Estimator dnn_with_head(const std::shared_ptr<const Head>& head, const Options& options, RunConfig config) {
  return DnnEstimator({.head = head,
                       .hidden_units = options.hidden_units,
                       .feature_columns = options.feature_columns,
                       .optimizer = options.optimizer,
                       .activation_fn = options.activation_fn,
                       .dropout = options.dropout,
                       .batch_norm = options.batch_norm,
                       .input_layer_partitioner = options.input_layer_partitioner,
                       .warm_start_from = options.warm_start_from,
                       .day_first = options.day_first,
                       .weight_average = options.weight_average},
                      std::move(config));
}

}  // namespace

DnnEstimator::DnnEstimator(const DnnEstimatorOptions& options, RunConfig config)
    : Estimator([options](const Scope& scope, const Features& features,
                          const Features& labels) { return dnn(scope, features, labels, options); },
                with_warm_start(std::move(config), options.warm_start_from),
                {options.feature_columns, options.head, options.day_first}) {
  if (!options.head) detail::reject("a DnnEstimator needs a head");
}

DnnClassifier::DnnClassifier(const DnnClassifierOptions& options, RunConfig config)
    : Estimator(dnn_with_head(heads::multi_class({.label = options.label,
                                                  .n_classes = options.n_classes,
                                                  .label_vocabulary = options.label_vocabulary,
                                                  .weight_column = options.weight_column,
                                                  .class_weights = options.class_weights,
                                                  .loss_reduction = options.loss_reduction,
                                                  .positive_class = options.positive_class}),
                              options, std::move(config))) {}

DnnRegressor::DnnRegressor(const DnnRegressorOptions& options, RunConfig config)
    : Estimator(dnn_with_head(heads::regression({.label = options.label,
                                                 .label_dimension = options.label_dimension,
                                                 .standardize_label = options.standardize_label,
                                                 .weight_column = options.weight_column,
                                                 .loss_reduction = options.loss_reduction}),
                              options, std::move(config))) {}

}  // namespace lockstep
