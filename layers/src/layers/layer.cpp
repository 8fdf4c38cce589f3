#include "layers/layer.h"

#include <algorithm>

namespace lockstep::detail::inline liblayers {

void require_positive(std::string_view argument, std::int64_t value) {
  if (value < 1) reject("expected ", argument, " of 1 or more, found ", value);
}

void require_rank(const Tensor& x, std::int64_t rank, std::string_view axes) {
  if (x.rank() != rank) reject("expected an input of ", axes, ", found ", x.shape());
}

Dim channels_of(const Tensor& x) {
  if (x.rank() < 2) reject("expected an input of [batch, ..., features], found ", x.shape());
  return x.dim(-1);
}

Tensor weight(const Scope& scope, std::string_view name, const Shape& shape, const Initializer& initializer,
              const Regularizer& regularizer) {
  return scope.variable(name, shape, {.initializer = initializer, .regularizer = regularizer}).value();
}

Tensor project(const Tensor& x, const Tensor& matrix) {
  Shape shape = x.shape();
  shape.back() = matrix.dim(1);
  return reshape(matmul(reshape(x, {-1, x.dim(-1)}), matrix), shape);
}

Tensor training_dropout(const Scope& scope, const Tensor& x, double rate, const Axes& shared_axes) {
  if (!scope.training()) return x;
  if (shared_axes.empty() || rate == 0) return dropout(scope.random(), x, rate);
  Shape shape = x.shape();
  for (const std::int64_t axis : resolve_axes(shared_axes, shape)) shape[axis] = 1;
  return x * dropout(scope.random(), full(shape, 1, x.dtype()), rate);
}

Tensor aligned_mask(const Tensor& mask, const Tensor& x) {
  Shape shape = mask.shape();
  if (mask.rank() > x.rank() || !std::equal(shape.begin(), shape.end(), x.shape().begin()))
    reject("a mask of ", shape, " does not go with an input of ", x.shape());
  shape.resize(x.shape().size(), 1);
  return reshape(cast(mask, DType::boolean), shape);
}

Tensor intersect_masks(const Tensor& mask, const Tensor& other) {
  if (!mask || !other) return mask ? mask : other;
  return logical_and(mask, other);
}

Tensors expand_to_same_rank(Tensors inputs) {
  if (inputs.empty()) reject("expected at least one input to merge");
  const std::int64_t rank = std::ranges::max(inputs, {}, &Tensor::rank).rank();
  for (Tensor& x : inputs) {
    while (x.rank() < rank) x = expand_dims(x, 1);
  }
  return inputs;
}

Tensor as_image(const Tensor& sequence) {
  require_rank(sequence, 3, "[batch, time, channels]");
  return expand_dims(sequence, 1);
}

Tensor as_sequence(const Tensor& image) { return reshape(image, {image.dim(0), image.dim(2), image.dim(3)}); }

}  // namespace lockstep::detail::inline liblayers
