#include "lockstep/layers/basic.h"

#include "layers/layer.h"

namespace lockstep::layers {

using detail::layer;
using detail::require_positive;
using detail::weight;

Tensor dense(const Scope& scope, const Tensor& x, const DenseOptions& options) {
  return layer(scope, "dense", options.name, [&](const Scope& own) {
    require_positive("units", options.units);
    const Tensor kernel = weight(own, "kernel", {detail::channels_of(x), options.units},
                                 options.kernel_initializer, options.kernel_regularizer);
    return detail::add_bias_and_activate(own, detail::project(cast(x, own.float_type()), kernel), options);
  });
}

Tensor dropout(const Scope& scope, const Tensor& x, const DropoutOptions& options) {
  return layer(scope, "dropout", options.name, [&](const Scope& own) {
    return detail::training_dropout(own, cast(x, own.float_type()), options.rate, options.shared_axes);
  });
}

Tensor embedding(const Scope& scope, const Tensor& ids, const EmbeddingOptions& options) {
  return layer(scope, "embedding", options.name, [&](const Scope& own) {
    require_positive("input_dim", options.input_dim);
    require_positive("output_dim", options.output_dim);
    const Shape shape = {options.input_dim, options.output_dim};
    return gather(
        weight(own, "embeddings", shape, options.embeddings_initializer, options.embeddings_regularizer),
        ids);
  });
}

Tensor prelu(const Scope& scope, const Tensor& x, const PreluOptions& options) {
  return layer(scope, "prelu", options.name, [&](const Scope& own) {
    detail::channels_of(x);
    Shape shape = x.shape();
    for (const std::int64_t axis : detail::resolve_axes(options.shared_axes, shape)) shape[axis] = 1;
    shape.erase(shape.begin());
    const Tensor alpha = weight(own, "alpha", shape, options.alpha_initializer, options.alpha_regularizer);
    const Tensor input = cast(x, own.float_type());
    return relu(input) - alpha * relu(-input);
  });
}

}  // namespace lockstep::layers
