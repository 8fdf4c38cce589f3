#include "layer.h"

namespace lockstep::layers {

using detail::layer;
using detail::require_positive;

Tensor dense(const Scope& scope, const Tensor& x, const DenseOptions& options) {
  return layer(scope, "dense", options.name, [&](const Scope& own) {
    require_positive("units", options.units);
    const Dim inputs = detail::channels_of(x);
    const Variable kernel = own.variable("kernel", {inputs, options.units}, {options.kernel_initializer});
    const Tensor product = matmul(reshape(cast(x, own.float_type()), {-1, inputs}), kernel.value());
    Shape shape(x.shape().begin(), x.shape().end() - 1);
    shape.emplace_back(options.units);
    return detail::add_bias_and_activate(own, reshape(product, shape), options);
  });
}

Tensor dropout(const Scope& scope, const Tensor& x, const DropoutOptions& options) {
  return layer(scope, "dropout", options.name, [&](const Scope& own) {
    const Tensor input = cast(x, own.float_type());
    return own.training() ? lockstep::dropout(own.random(), input, options.rate) : input;
  });
}

Tensor embedding(const Scope& scope, const Tensor& ids, const EmbeddingOptions& options) {
  return layer(scope, "embedding", options.name, [&](const Scope& own) {
    require_positive("input_dim", options.input_dim);
    require_positive("output_dim", options.output_dim);
    const Shape shape = {options.input_dim, options.output_dim};
    return gather(own.variable("embeddings", shape, {options.embeddings_initializer}).value(), ids);
  });
}

Tensor flatten(const Tensor& x) { return reshape(x, {x.dim(0), -1}); }

}  // namespace lockstep::layers
