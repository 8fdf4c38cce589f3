#include "lockstep/losses.h"

#include <numbers>

#include "arguments.h"
#include "lockstep/detail/node.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

using detail::labels_like;

constexpr double kEpsilon = 1e-7;  // Keras keeps probabilities this far from 0 and 1

Tensor clipped(const Tensor& probabilities, double highest = 1 - kEpsilon) {
  return minimum(maximum(probabilities, kEpsilon), highest);
}

Shape without_last_one(Shape shape) {
  if (shape.size() > 1 && shape.back() == Dim(1)) shape.pop_back();
  return shape;
}

/// A prediction of shape [batch] has no last axis to reduce.
Tensor mean_per_example(const Tensor& x) { return x.rank() > 1 ? mean(x, {-1}) : x; }

/// Rejects predictions without a last axis, since a loss over vectors would reduce the batch axis instead.
void require_last_axis(const Tensor& predictions) {
  if (predictions.rank() == 0 || predictions.dim(-1).batched())
    detail::reject("expected predictions with a last axis of classes or features, found ",
                   predictions.shape());
}

/// One class has the probability 1 whatever the model does, so the loss is 0 and has no gradient.
void require_two_classes(const Tensor& predictions) {
  require_last_axis(predictions);
  if (predictions.dim(-1) != Dim(1)) return;
  detail::reject(
      "a loss over classes can learn nothing from one unit, but the predictions are ", predictions.shape(),
      "; give the last layer a unit for each class, or for two classes use activation: sigmoid and loss: "
      "binary_crossentropy");
}

Tensor one_hot_like(const Tensor& labels, const Tensor& predictions, DType dtype) {
  require_two_classes(predictions);
  const Shape examples(predictions.shape().begin(), predictions.shape().end() - 1);
  if (without_last_one(labels.shape()) != without_last_one(examples)) {
    detail::reject("expected class numbers of shape ", examples, " for predictions of shape ",
                   predictions.shape(), ", found labels of shape ", labels.shape());
  }
  return one_hot(reshape(labels, examples), predictions.dim(-1).size(), dtype);
}

Tensor smoothed(const Tensor& targets, double smoothing, std::int64_t classes) {
  detail::require_share("loss", "a label_smoothing", smoothing);
  return smoothing == 0 ? targets : targets * (1 - smoothing) + smoothing / static_cast<double>(classes);
}

Tensor class_targets(const Tensor& labels, const Tensor& predictions, double smoothing) {
  require_last_axis(predictions);
  return smoothed(labels_like(labels, predictions), smoothing, predictions.dim(-1).size());
}

Tensor log_probabilities(const Tensor& predictions, bool from_logits) {
  const Tensor logits = from_logits ? predictions : detail::softmax_logits(predictions);
  return logits ? log_softmax(logits) : log(clipped(predictions / sum(predictions, {-1}, true)));
}

Tensor binary_entropies(const Tensor& targets, const Tensor& predictions, bool from_logits) {
  if (const Tensor logits = from_logits ? predictions : detail::sigmoid_logits(predictions)) {
    return targets * softplus(-logits) + (1 - targets) * softplus(logits);
  }
  const Tensor probabilities = clipped(predictions);
  return -(targets * log(probabilities) + (1 - targets) * log(1 - probabilities));
}

/// (1 - truth) ^ gamma, with a gradient that stays finite where the model is certain.
Tensor focal_factor(const Tensor& truth, const losses::FocalOptions& options) {
  detail::require_not_negative("loss", "an alpha", options.alpha);
  detail::require_not_negative("loss", "a gamma", options.gamma);
  return exp(options.gamma * log(maximum(1 - truth, kEpsilon)));
}

/// Keras turns 0 into -1 only in a batch with no other label but 1. Here no example depends on its batch.
Tensor hinge_terms(const Tensor& labels, const Tensor& predictions) {
  const Tensor targets = labels_like(labels, predictions);
  return maximum(1 - select(equal(targets, 0), -1, targets) * predictions, 0);
}

/// Looks through reshapes and casts, as of a flatten layer.
bool is_softmax_of_one(const Tensor& predictions) {
  const detail::Node& maker = detail::Node::of(predictions);
  if (maker.op->kind() == detail::OpKind::view || maker.op->primitive() == detail::Primitive::copy)
    return is_softmax_of_one(maker.inputs[0]);
  return detail::softmax_logits(predictions) && predictions.dim(-1) == Dim(1);
}

Tensor error(const Tensor& labels, const Tensor& predictions) {
  return predictions - labels_like(labels, predictions);
}

}  // namespace

Tensor detail::labels_like(const Tensor& labels, const Tensor& predictions) {
  if (is_softmax_of_one(predictions)) {
    reject(
        "the predictions are a softmax over one unit, which is always 1, so nothing can be learned; use "
        "activation: sigmoid for a probability, or no activation for a number");
  }
  if (without_last_one(labels.shape()) != without_last_one(predictions.shape())) {
    reject("expected labels of the predictions' shape, ", predictions.shape(), ", found ", labels.shape());
  }
  return cast(reshape(labels, predictions.shape()), predictions.dtype());
}

namespace losses {

Tensor sparse_categorical_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits,
                                       double label_smoothing) {
  detail::require_share("loss", "a label_smoothing", label_smoothing);
  // The comparison with the labels fuses into the softmax's loop. A choice lets other logits be -infinity.
  const Tensor is_label = one_hot_like(labels, predictions, DType::boolean);
  const bool exact = from_logits || detail::softmax_logits(predictions);
  const Tensor logs =
      exact ? log_probabilities(predictions, from_logits) : log_softmax(log(clipped(predictions)));
  const Tensor loss = -sum(select(is_label, logs, 0), {-1});
  return label_smoothing == 0 ? loss : loss * (1 - label_smoothing) - mean(logs, {-1}) * label_smoothing;
}

Tensor categorical_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits,
                                double label_smoothing) {
  require_two_classes(predictions);
  const Tensor targets = class_targets(labels, predictions, label_smoothing);
  return -sum(targets * log_probabilities(predictions, from_logits), {-1});
}

Tensor binary_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits,
                           double label_smoothing) {
  const Tensor targets = smoothed(labels_like(labels, predictions), label_smoothing, 2);
  return mean_per_example(binary_entropies(targets, predictions, from_logits));
}

Tensor sparse_categorical_focal_crossentropy(const Tensor& labels, const Tensor& predictions,
                                             const FocalOptions& options) {
  return categorical_focal_crossentropy(one_hot_like(labels, predictions, predictions.dtype()), predictions,
                                        options);
}

Tensor categorical_focal_crossentropy(const Tensor& labels, const Tensor& predictions,
                                      const FocalOptions& options) {
  if (options.apply_class_balancing) detail::reject("apply_class_balancing is for binary_focal_crossentropy");
  require_two_classes(predictions);
  const Tensor targets = class_targets(labels, predictions, options.label_smoothing);
  const Tensor logs = log_probabilities(predictions, options.from_logits);
  return -options.alpha * sum(targets * logs * focal_factor(exp(logs), options), {-1});
}

Tensor binary_focal_crossentropy(const Tensor& labels, const Tensor& predictions,
                                 const FocalOptions& options) {
  const Tensor targets = smoothed(labels_like(labels, predictions), options.label_smoothing, 2);
  const auto by_class = [&](const Operand& of_one) {
    return targets * of_one + (1 - targets) * (1 - of_one.beside(targets));
  };
  const Tensor truth = by_class(options.from_logits ? sigmoid(predictions) : predictions);
  const Tensor terms =
      focal_factor(truth, options) * binary_entropies(targets, predictions, options.from_logits);
  if (!options.apply_class_balancing) return mean_per_example(terms);
  detail::require_share("loss", "an alpha", options.alpha);
  return mean_per_example(terms * by_class(options.alpha));
}

Tensor kl_divergence(const Tensor& labels, const Tensor& predictions) {
  require_two_classes(predictions);
  const Tensor targets = clipped(class_targets(labels, predictions, 0), 1);
  return sum(targets * log(targets / clipped(predictions, 1)), {-1});
}

Tensor hinge(const Tensor& labels, const Tensor& predictions) {
  return mean_per_example(hinge_terms(labels, predictions));
}

Tensor squared_hinge(const Tensor& labels, const Tensor& predictions) {
  return mean_per_example(square(hinge_terms(labels, predictions)));
}

Tensor categorical_hinge(const Tensor& labels, const Tensor& predictions) {
  const Tensor targets = class_targets(labels, predictions, 0);
  return maximum(max((1 - targets) * predictions, {-1}) - sum(targets * predictions, {-1}) + 1, 0);
}

Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions) {
  return mean_per_example(square(error(labels, predictions)));
}

Tensor mean_absolute_error(const Tensor& labels, const Tensor& predictions) {
  return mean_per_example(abs(error(labels, predictions)));
}

Tensor mean_absolute_percentage_error(const Tensor& labels, const Tensor& predictions) {
  const Tensor targets = labels_like(labels, predictions);
  return 100 * mean_per_example(abs(predictions - targets) / maximum(abs(targets), kEpsilon));
}

Tensor mean_squared_logarithmic_error(const Tensor& labels, const Tensor& predictions) {
  const auto logarithm = [](const Tensor& x) { return log1p(maximum(x, kEpsilon)); };
  return mean_squared_error(logarithm(labels_like(labels, predictions)), logarithm(predictions));
}

Tensor huber(const Tensor& labels, const Tensor& predictions, double delta) {
  detail::require_positive("huber", "a delta", delta);
  const Tensor size = abs(error(labels, predictions));
  return mean_per_example(select(greater(size, delta), delta * (size - delta / 2), square(size) / 2));
}

Tensor log_cosh(const Tensor& labels, const Tensor& predictions) {
  const Tensor x = error(labels, predictions);
  return mean_per_example(x + softplus(-2 * x) - std::numbers::ln2);
}

Tensor poisson(const Tensor& labels, const Tensor& predictions) {
  return mean_per_example(predictions - labels_like(labels, predictions) * log(predictions + kEpsilon));
}

Tensor cosine_similarity(const Tensor& labels, const Tensor& predictions) {
  const auto unit = [](const Tensor& x) {
    return x / sqrt(maximum(sum(square(x), {-1}, true), kEpsilon * kEpsilon));
  };
  const Tensor targets = class_targets(labels, predictions, 0);
  if (predictions.dim(-1) == Dim(1))
    detail::reject(
        "cosine_similarity has no gradient on one unit; use a loss such as mean_squared_error or hinge");
  return -sum(unit(targets) * unit(predictions), {-1});
}

}  // namespace losses
}  // namespace lockstep
