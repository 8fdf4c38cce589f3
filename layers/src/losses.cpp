#include "lockstep/losses.h"

#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

constexpr double kEpsilon = 1e-7;  // Keras keeps probabilities this far from 0 and 1

Tensor clipped(const Tensor& probabilities) {
  return minimum(maximum(probabilities, kEpsilon), 1 - kEpsilon);
}

Shape without_last_one(Shape shape) {
  if (shape.size() > 1 && shape.back() == Dim(1)) shape.pop_back();
  return shape;
}

/// A prediction of shape [batch] has no last axis to reduce.
Tensor mean_per_example(const Tensor& x) { return x.rank() > 1 ? mean(x, {-1}) : x; }

}  // namespace

namespace losses {

Tensor sparse_categorical_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits) {
  const std::int64_t classes = predictions.dim(-1).size();
  const Shape examples(predictions.shape().begin(), predictions.shape().end() - 1);
  if (without_last_one(labels.shape()) != without_last_one(examples)) {
    detail::reject("expected class numbers of shape ", examples, " for predictions of shape ",
                   predictions.shape(), ", found labels of shape ", labels.shape());
  }
  const Tensor targets = one_hot(reshape(labels, examples), classes, predictions.dtype());
  const bool exact = from_logits || detail::softmax_logits(predictions);
  return exact ? categorical_crossentropy(targets, predictions, from_logits)
               : categorical_crossentropy(targets, log(clipped(predictions)), true);
}

Tensor categorical_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits) {
  const Tensor targets = detail::labels_like(labels, predictions);
  const Tensor logits = from_logits ? predictions : detail::softmax_logits(predictions);
  const Tensor log_probabilities =
      logits ? log_softmax(logits) : log(clipped(predictions / sum(predictions, {-1}, true)));
  return -sum(targets * log_probabilities, {-1});
}

Tensor binary_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits) {
  const Tensor targets = detail::labels_like(labels, predictions);
  if (const Tensor logits = from_logits ? predictions : detail::sigmoid_logits(predictions)) {
    return mean_per_example(targets * softplus(-logits) + (1 - targets) * softplus(logits));
  }
  const Tensor probabilities = clipped(predictions);
  return mean_per_example(-(targets * log(probabilities) + (1 - targets) * log(1 - probabilities)));
}

Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions) {
  return mean_per_example(square(predictions - detail::labels_like(labels, predictions)));
}

Tensor mean_absolute_error(const Tensor& labels, const Tensor& predictions) {
  return mean_per_example(abs(predictions - detail::labels_like(labels, predictions)));
}

}  // namespace losses

namespace detail {

Tensor labels_like(const Tensor& labels, const Tensor& predictions) {
  if (without_last_one(labels.shape()) != without_last_one(predictions.shape())) {
    reject("expected labels of the predictions' shape, ", predictions.shape(), ", found ", labels.shape());
  }
  return cast(reshape(labels, predictions.shape()), predictions.dtype());
}

const std::vector<LossType>& loss_types() {
  constexpr auto kSquared = [](const Tensor& y, const Tensor& x, bool) {
    return losses::mean_squared_error(y, x);
  };
  constexpr auto kAbsolute = [](const Tensor& y, const Tensor& x, bool) {
    return losses::mean_absolute_error(y, x);
  };
  static const std::vector<LossType> types = {
      {"sparse_categorical_crossentropy", losses::sparse_categorical_crossentropy},
      {"categorical_crossentropy", losses::categorical_crossentropy},
      {"binary_crossentropy", losses::binary_crossentropy},
      {"mean_squared_error", kSquared},
      {"mse", kSquared},
      {"mean_absolute_error", kAbsolute},
      {"mae", kAbsolute},
  };
  return types;
}

}  // namespace detail
}  // namespace lockstep
