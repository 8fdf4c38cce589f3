#include "lockstep/layers/attention.h"

#include <cmath>

#include "layers/layer.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/layers/transformer.h"

namespace lockstep::layers {
namespace {

using detail::reject;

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

/// Where the queries may look, to broadcast to [batch, heads, queries, values].
Tensors attention_masks(const AttentionInputs& inputs) {
  Tensors masks;
  if (const Tensor& given = inputs.attention_mask)
    masks.push_back(cast(given.rank() == 3 ? expand_dims(given, 1) : given, DType::boolean));
  if (inputs.value_mask) {
    const Tensor keys = detail::aligned_mask(inputs.value_mask, inputs.value);
    masks.push_back(expand_dims(transpose(keys, {0, 2, 1}), 1));
  }
  return masks;
}

/// In training, gives the attention its dropout.
void add_dropout(const Scope& scope, double rate, detail::AttentionOperands& operands,
                 detail::AttentionSettings& settings) {
  if (!scope.training()) return;
  operands.random = scope.random();
  settings.dropout = rate;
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

}  // namespace

Attended attention(const Scope& scope, const AttentionInputs& inputs, const AttentionOptions& options) {
  return detail::layer(scope, "attention", options.name, [&](const Scope& own) {
    const AttentionInputs in = checked(own, inputs);
    const auto factor = [&](const char* name) {
      return own.variable(name, {}, {initializers::ones()}).value();
    };
    const auto scaled = [&](const Tensor& x) { return options.use_scale ? x * factor("scale") : x; };
    const auto one_head = [](const Tensor& x) { return expand_dims(x, 2); };
    detail::AttentionOperands operands{.masks = attention_masks(in)};
    detail::AttentionSettings settings{.causal = options.use_causal_mask};
    add_dropout(own, options.dropout, operands, settings);
    const auto dropped = [&](const Tensor& weights) {
      return squeeze(operands.random ? dropout(*operands.random, weights, options.dropout) : weights, {1});
    };
    Tensor weights;
    Tensor output;
    if (options.score_mode == ScoreMode::dot) {
      operands.query = one_head(scaled(in.query));
      operands.key = one_head(in.key);
      operands.value = one_head(in.value);
      output = squeeze(detail::attend(operands, settings), {2});
      weights = dropped(detail::attention_weights(operands, settings));
    } else {
      const Tensor sums = sum(tanh(scaled(expand_dims(in.query, 2) + expand_dims(in.key, 1))), {-1});
      const Tensor scores = expand_dims(sums * factor("concat_score_weight"), 1);
      weights = dropped(detail::masked_softmax(scores, operands.masks, settings));
      output = matmul(weights, in.value);
    }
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
      return rotary ? rotary_positions(projected) : projected;
    };
    detail::AttentionOperands operands{heads("query", in.query, options.key_dim, options.rotary),
                                       heads("key", in.key, options.key_dim, options.rotary),
                                       heads("value", in.value, value_dim, false), attention_masks(in)};
    if (in.query_mask)
      operands.masks.push_back(expand_dims(detail::aligned_mask(in.query_mask, in.query), 1));
    detail::AttentionSettings settings{.scale = 1 / std::sqrt(static_cast<double>(options.key_dim)),
                                       .causal = options.use_causal_mask,
                                       .blind_average = options.blind_queries_average};
    add_dropout(own, options.dropout, operands, settings);
    const Tensor mixed = detail::attend(operands, settings);
    const Shape outputs =
        options.output_shape.empty() ? Shape{in.query.dim(-1)} : detail::shape_of(options.output_shape);
    return Attended{projection(own.in("attention_output"), mixed, outputs, options),
                    detail::attention_weights(operands, settings)};
  });
}

}  // namespace lockstep::layers
