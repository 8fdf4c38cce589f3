#pragma once

#include <cstdint>
#include <string>

#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

/// Each tensor is [batch, time, features]. The key is the value, unless given; any mask may be left out.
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
  bool use_scale = false;  ///< learn a factor of the scores
  ScoreMode score_mode = ScoreMode::dot;
  double dropout = 0;
  bool use_causal_mask = false;
  std::string name = {};
};
/// The output of a masked query is zero.
Attended attention(const Scope& scope, const AttentionInputs& inputs, const AttentionOptions& options = {});

struct MultiHeadAttentionOptions {
  std::int64_t num_heads = 0;
  std::int64_t key_dim = 0;
  std::int64_t value_dim = 0;  ///< the key_dim, unless given
  double dropout = 0;
  bool use_bias = true;
  Dims output_shape = {};  ///< the query's features, unless given
  bool use_causal_mask = false;
  /// Whether a query that may look nowhere takes the mean of all values, and not zero, into the last
  /// projection.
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
