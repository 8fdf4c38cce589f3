#pragma once

#include <cstdint>
#include <string>

#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

/// The query, value and key are [batch, time, features]. The key defaults to the value. Masks are optional.
struct AttentionInputs {
  Tensor query, value, key = {};
  Tensor query_mask = {}, value_mask = {};
  Tensor attention_mask =
      {};  ///< bool, to broadcast to [batch, queries, values]: true where a query may look
};

struct Attended {
  Tensor output;
  Tensor
      scores;  ///< after the softmax: [batch, queries, values], with an axis of heads after the first if any
};

enum class ScoreMode : std::uint8_t { dot, concat };

struct AttentionOptions {
  bool use_scale = false;  ///< learn a scalar that multiplies the scores
  ScoreMode score_mode = ScoreMode::dot;
  double dropout = 0;
  bool use_causal_mask = false;
  std::string name = {};
};
/// Dot-product or additive attention, as `score_mode` says. The output of a masked query is zero.
Attended attention(const Scope& scope, const AttentionInputs& inputs, const AttentionOptions& options = {});

struct MultiHeadAttentionOptions {
  std::int64_t num_heads = 0;
  std::int64_t key_dim = 0;
  std::int64_t value_dim = 0;  ///< defaults to key_dim
  double dropout = 0;
  bool use_bias = true;
  Dims output_shape = {};  ///< defaults to the query's features
  bool use_causal_mask = false;
  bool rotary = false;  ///< whether each head's queries and keys get rotary_positions()
  /// If true, a fully masked query passes the mean of all values to the output projection. If false, zero.
  bool blind_queries_average = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer = {};
  Regularizer bias_regularizer = {};
  std::string name = {};
};
Attended multi_head_attention(const Scope& scope, const AttentionInputs& inputs,
                              const MultiHeadAttentionOptions& options);

}  // namespace lockstep::layers
