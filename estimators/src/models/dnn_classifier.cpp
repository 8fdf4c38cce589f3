#include "lockstep/dnn_classifier.h"

#include <map>

#include "lockstep/detail/text.h"
#include "lockstep/layers.h"
#include "lockstep/losses.h"

namespace lockstep {
namespace {

using detail::cat;
using detail::reject;

Tensor input_layer(const Scope& scope, const Features& features) {
  std::map<std::string, Tensor> by_name;
  for (const Features::Feature& feature : features) {
    if (feature.vocabulary_size > 0)
      reject("the DNN classifier takes numbers, but '", feature.name, "' is text");
    by_name[feature.name] = layers::flatten(cast(feature.tensor, scope.float_type()));
  }
  Tensors columns;
  for (const auto& [name, column] : by_name) columns.push_back(column);
  return concat(columns, 1);
}

Tensor network(const Scope& scope, const Features& features, const DnnClassifierOptions& options) {
  Tensor x = input_layer(scope, features);
  for (std::size_t index = 0; index < options.hidden_units.size(); ++index) {
    const std::string name = cat("hiddenlayer_", index);
    x = layers::dense(
        scope, x, {.units = options.hidden_units[index], .activation = options.activation_fn, .name = name});
    if (options.dropout != 0) x = layers::dropout(scope.in(name), x, {.rate = options.dropout});
    if (options.batch_norm)
      x = layers::batch_norm(scope.in(name), x, {.momentum = 0.999, .warm_up_momentum = true});
  }
  return layers::dense(scope, x, {.units = options.n_classes == 2 ? 1 : options.n_classes, .name = "logits"});
}

EstimatorSpec classifier(const Scope& scope, const Features& features, const Features& labels,
                         const DnnClassifierOptions& options) {
  const Tensor logits = network(scope.in("dnn"), features, options);
  // The one logit of two classes is the second's lead over the first.
  const bool binary = options.n_classes == 2;
  const Tensor scores = binary ? concat({full(logits.shape(), 0, logits.dtype()), logits}, 1) : logits;
  const Tensor class_ids = argmax(scores);

  if (scope.mode() == Mode::predict) {
    EstimatorSpec spec{
        .predictions = {{"class_ids", class_ids}, {"probabilities", softmax(scores)}, {"logits", logits}}};
    if (binary) spec.predictions.emplace_back("logistic", sigmoid(logits));
    for (std::int64_t id = 0; id < options.n_classes; ++id) spec.class_names.push_back(cat(id));
    return spec;
  }
  const Tensor example_losses = losses::sparse_categorical_crossentropy(labels.only(), scores, true);
  return {.loss = mean(example_losses),
          .optimizer = options.optimizer,
          .metrics = {{"accuracy", metrics::accuracy(labels.only(), class_ids)},
                      {"average_loss", metrics::mean(example_losses)}}};
}

}  // namespace

DnnClassifier::DnnClassifier(const DnnClassifierOptions& options, RunConfig config)
    : Estimator([options](const Scope& scope, const Features& features,
                          const Features& labels) { return classifier(scope, features, labels, options); },
                std::move(config)) {
  if (options.n_classes < 2) reject("expected n_classes of 2 or more, found ", options.n_classes);
}

}  // namespace lockstep
