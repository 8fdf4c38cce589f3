#include "lockstep/detail/gan_networks.h"

#include "lockstep/layers.h"

namespace lockstep::detail::inline libestimators {

using Kind = Normalization::Kind;

GanNetwork::Encoder class_encoder(const GanOptions& options) {
  return [classes = std::ssize(options.classes)](const Scope& scope, const Features& conditions) {
    if (classes == 0) return Features();
    const Tensor ids = reshape(conditions[kLabel], {Dim::batch()});
    return Features({{kLabel, one_hot(ids, classes, scope.float_type())}}, "conditions");
  };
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
    // A dense layer's output has no pixels to average over.
    case Kind::instance:
      return x.rank() == 2 ? layers::layer_norm(scope, x) : layers::instance_norm(scope, x);
    case Kind::none: break;
  }
  return x;
}

Tensor with_vector_at_each_pixel(const Tensor& features, const Tensor& vector) {
  Shape shape = features.shape();
  shape.back() = vector.dim(1);
  return concat({features, broadcast_to(reshape(vector, {vector.dim(0), 1, 1, vector.dim(1)}), shape)}, -1);
}

Tensor projection_logit(const Scope& scope, const Tensor& features, const Tensor& condition) {
  const Tensor wanted =
      layers::dense(scope, condition, {.units = features.dim(1).size(), .name = "projection"});
  return sum(features * wanted, {1}, true);
}

}  // namespace lockstep::detail::inline libestimators
