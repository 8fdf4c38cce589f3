#include "gan_networks/parts.h"

#include <algorithm>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libestimators {

using Kind = Normalization::Kind;

Growth::Growth(Size2d image_size) : image(image_size) {
  constexpr std::int64_t kLargestSeed = 7;  // so 28 pixels grow from 7, and 32 from 4
  require_positive({{"image_size", std::min(image.height, image.width)}});
  while (ceil_div(std::max(image.height, image.width), std::int64_t{1} << levels) > kLargestSeed) ++levels;
  const std::int64_t factor = std::int64_t{1} << levels;
  seed = {ceil_div(image.height, factor), ceil_div(image.width, factor)};
}

Tensor Growth::cropped(const Tensor& x) const {
  const Tensor rows = x.dim(1) == Dim(image.height) ? x : slice(x, 1, 0, image.height);
  return x.dim(2) == Dim(image.width) ? rows : slice(rows, 2, 0, image.width);
}

Size2d size_of_map(const Tensor& x) {
  if (x.rank() != 4) reject("expected images of [batch, height, width, channels], found ", x.shape());
  return {x.dim(1).size(), x.dim(2).size()};
}

void require_positive(std::initializer_list<std::pair<const char*, std::int64_t>> options) {
  for (const auto& [name, value] : options) {
    if (value < 1) reject("expected 1 or more for ", name, ", found ", value);
  }
}

void refuse_virtual_batch_norm(const Normalization& normalization, const char* network) {
  if (normalization.kind == Kind::virtual_batch)
    reject(network, " has no virtual batch norm; choose another normalization");
}

Tensor network_input(const Scope& scope, const Tensor& x, const std::string& name,
                     const Normalization& normalization) {
  if (normalization.kind != Kind::virtual_batch) return x;
  return layers::reference_batch(scope, x, {.size = normalization.rows, .name = "reference_batch_" + name});
}

Tensor normalized(const Scope& scope, const Tensor& x, const Normalization& normalization) {
  switch (normalization.kind) {
    case Kind::batch: return layers::batch_norm(scope, x);
    case Kind::ghost: return layers::batch_norm(scope, x, {.virtual_batch_size = normalization.rows});
    case Kind::virtual_batch: return layers::virtual_batch_norm(scope, x);
    // A dense layer's output or a single pixel has nothing to average over.
    case Kind::instance:
      return x.rank() == 2 || x.dim(1).size() * x.dim(2).size() == 1 ? layers::layer_norm(scope, x)
                                                                     : layers::instance_norm(scope, x);
    case Kind::none: break;
  }
  return x;
}

Tensor condition_vector(const Features& conditions) {
  Tensors parts;
  for (const Features::Feature& condition : conditions) {
    if (!is_floating(condition.tensor.dtype()))
      reject("the network takes real-valued conditions, but '", condition.name,
             "' holds ids; give it one_hot()");
    parts.push_back(reshape(condition.tensor, {condition.tensor.dim(0), -1}));
  }
  return parts.empty() ? Tensor() : concat(parts, 1);
}

Tensor per_channel(const Tensor& vector) { return reshape(vector, {vector.dim(0), 1, 1, vector.dim(1)}); }

Tensor with_vector_at_each_pixel(const Tensor& features, const Tensor& vector) {
  Shape shape = features.shape();
  shape.back() = vector.dim(1);
  return concat({features, broadcast_to(per_channel(vector), shape)}, -1);
}

// It equals a transposed 4×4 by four shifted copies of the kernel, which takes 4/9 of the arithmetic.
Tensor doubling_convolution(const Scope& scope, const Tensor& x, std::int64_t filters) {
  const Scope own = scope.in_unique("doubling");
  Tensor kernel = own.variable("kernel", {3, 3, filters, x.dim(3)}, {initializers::glorot_uniform()}).value();
  for (const int axis : {0, 1}) kernel = pad(kernel, axis, 0, 1) + pad(kernel, axis, 1, 0);
  return conv2d_transpose(x, kernel, {.strides = 2, .padding = Padding::same});
}

Tensor projection_logit(const Scope& scope, const Tensor& features, const Tensor& condition) {
  const Tensor wanted =
      layers::dense(scope, condition, {.units = features.dim(1).size(), .name = "projection"});
  return sum(features * wanted, {1}, true);
}

}  // namespace lockstep::detail::inline libestimators
