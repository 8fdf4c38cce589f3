#include "lockstep/layers/attention.h"

#include <cmath>

#include "layers/layer.h"
#include "lockstep/layers/transformer.h"

namespace lockstep::layers {
namespace {

using detail::intersect_masks;
using detail::reject;

constexpr double kMaskedScore = -1e9;  // the softmax gives this score a weight of 0

AttentionInputs checked(const Scope& scope, AttentionInputs inputs) {
  if (!inputs.key) inputs.key = inputs.value;
  for (Tensor* x : {&inputs.query, &inputs.value, &inputs.key}) {
    detail::require_rank(*x, 3, "[batch, time, features]");
    *x = cast(*x, scope.float_type());
  }
  if (inputs.key.dim(1) != inputs.value.dim(1))
    reject("the key ", inputs.key.shape(), " and the value ", inputs.value.shape(), " differ in length");
  return inputs;
}

Tensor positions(Dim count) { return arange(count, DType::float32); }

/// Where each query may look, to broadcast to [batch, queries, values]; empty if that is everywhere.
Tensor combined_attention_mask(const AttentionInputs& inputs, bool causal) {
  Tensor mask = inputs.attention_mask ? cast(inputs.attention_mask, DType::boolean) : Tensor();
  if (inputs.value_mask)
    mask = intersect_masks(mask, transpose(detail::aligned_mask(inputs.value_mask, inputs.value), {0, 2, 1}));
  if (causal)
    mask = intersect_masks(
        mask, less(positions(inputs.value.dim(1)), expand_dims(positions(inputs.query.dim(1)), 1) + 1));
  return mask;
}

Tensor masked_softmax(const Tensor& scores, const Tensor& mask, bool blind_queries_average) {
  if (!mask) return softmax(scores);
  if (detail::broadcast_shapes(mask.shape(), scores.shape()) != scores.shape())
    reject("a mask of ", mask.shape(), " does not go with scores of ", scores.shape());
  const Tensor weights = softmax(select(mask, scores, kMaskedScore));
  return blind_queries_average ? weights : select(mask, weights, 0);
}

/// A dense layer from the axes of `x` after the time's, to `outputs`.
Tensor projection(const Scope& scope, const Tensor& x, const Shape& outputs,
                  const MultiHeadAttentionOptions& options) {
  const Tensor flat = reshape(x, {x.dim(0), x.dim(1), -1});
  Shape shape(x.shape().begin() + 2, x.shape().end());
  shape.insert(shape.end(), outputs.begin(), outputs.end());
  // The initializer sees the matrix that the kernel acts as, and so its true fans.
  const Initializer initializer = [&](const RandomKey& key, const Shape& whole, DType dtype) {
    const Shape matrix = {flat.dim(-1), element_count(detail::dims_of(outputs))};
    return reshape(options.kernel_initializer(key, matrix, dtype), whole);
  };
  const Tensor kernel = detail::weight(scope, "kernel", shape, initializer, options.kernel_regularizer);
  Tensor result = detail::project(flat, reshape(kernel, {flat.dim(-1), -1}));
  if (options.use_bias)
    result = result + reshape(detail::weight(scope, "bias", outputs, options.bias_initializer,
                                             options.bias_regularizer),
                              {-1});
  shape = {x.dim(0), x.dim(1)};
  shape.insert(shape.end(), outputs.begin(), outputs.end());
  return reshape(result, shape);
}

/// Between [batch, time, heads, depth] and [batch, heads, time, depth].
Tensor swap_heads(const Tensor& x) { return transpose(x, {0, 2, 1, 3}); }

}  // namespace

Attended attention(const Scope& scope, const AttentionInputs& inputs, const AttentionOptions& options) {
  return detail::layer(scope, "attention", options.name, [&](const Scope& own) {
    const AttentionInputs in = checked(own, inputs);
    const auto factor = [&](const char* name) {
      return own.variable(name, {}, {initializers::ones()}).value();
    };
    const auto scaled = [&](const Tensor& x) { return options.use_scale ? x * factor("scale") : x; };
    Tensor scores;
    if (options.score_mode == ScoreMode::dot) {
      scores = scaled(matmul(in.query, in.key, false, true));
    } else {
      scores = sum(tanh(scaled(expand_dims(in.query, 2) + expand_dims(in.key, 1))), {-1});
      scores = scores * factor("concat_score_weight");
    }
    const Tensor weights = detail::training_dropout(
        own, masked_softmax(scores, combined_attention_mask(in, options.use_causal_mask), false),
        options.dropout);
    const Tensor output = matmul(weights, in.value);
    return Attended{in.query_mask ? select(detail::aligned_mask(in.query_mask, output), output, 0) : output,
                    weights};
  });
}

Attended multi_head_attention(const Scope& scope, const AttentionInputs& inputs,
                              const MultiHeadAttentionOptions& options) {
  return detail::layer(scope, "multi_head_attention", options.name, [&](const Scope& own) {
    const std::int64_t value_dim = options.value_dim == 0 ? options.key_dim : options.value_dim;
    detail::require_positive("num_heads", options.num_heads);
    detail::require_positive("a key_dim", options.key_dim);
    detail::require_positive("a value_dim", value_dim);
    const AttentionInputs in = checked(own, inputs);
    const auto heads = [&](const char* name, const Tensor& x, std::int64_t depth, bool rotary) {
      const Tensor projected = projection(own.in(name), x, {options.num_heads, depth}, options);
      return swap_heads(rotary ? rotary_positions(projected) : projected);
    };
    const Tensor query = heads("query", in.query, options.key_dim, options.rotary) *
                         (1 / std::sqrt(static_cast<double>(options.key_dim)));
    const Tensor key = heads("key", in.key, options.key_dim, options.rotary);
    const Tensor value = heads("value", in.value, value_dim, false);

    Tensor mask = combined_attention_mask(in, options.use_causal_mask);
    if (in.query_mask) mask = intersect_masks(mask, detail::aligned_mask(in.query_mask, in.query));
    if (mask && mask.rank() == 3) mask = expand_dims(mask, 1);
    const Tensor weights =
        masked_softmax(matmul(query, key, false, true), mask, options.blind_queries_average);
    const Tensor mixed = swap_heads(matmul(detail::training_dropout(own, weights, options.dropout), value));
    const Shape outputs =
        options.output_shape.empty() ? Shape{in.query.dim(-1)} : detail::shape_of(options.output_shape);
    return Attended{projection(own.in("attention_output"), mixed, outputs, options), weights};
  });
}

}  // namespace lockstep::layers
