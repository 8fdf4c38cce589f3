// The parts of a transformer. Sequences are [batch, time, features].
#pragma once

#include <cstdint>
#include <string>

#include "lockstep/activation.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

struct LearnedPositionsOptions {
  std::int64_t max_length = 0;  ///< defaults to the input's length
  Initializer embeddings_initializer = initializers::random_uniform();
  Regularizer embeddings_regularizer = {};
  std::string name = {};
};
/// Adds a learned vector for each position in time.
Tensor learned_positions(const Scope& scope, const Tensor& x, const LearnedPositionsOptions& options = {});

/// Turns features i and i + half of `x`, [batch, time, ..., features], by the angle time · base^(-i / half).
Tensor rotary_positions(const Tensor& x, double base = 10000);

struct TiedEmbeddingOptions {
  std::string embedding = "embedding";  ///< the path of an embedding layer, from this scope or else the root
  std::string name = {};
};
/// A logit for each id of an earlier embedding: the product of `x` and that layer's own table.
Tensor tied_embedding(const Scope& scope, const Tensor& x, const TiedEmbeddingOptions& options = {});

enum class BlockNorm : std::uint8_t { layer, rms };

struct TransformerBlockOptions {
  std::int64_t num_heads = 0;
  std::int64_t hidden_units = 0;  ///< of the feed-forward part; defaults to four times the features
  Activation activation = "gelu";
  double dropout = 0;  ///< of the attention weights, and of each part's output
  bool use_causal_mask = false;
  bool rotary = false;
  BlockNorm norm = BlockNorm::layer;
  bool norm_first = true;  ///< whether a norm comes before each part, or else after each residual sum
  double epsilon = 1e-5;
  bool use_bias = true;  ///< in the projections, and in layer norm
  Initializer kernel_initializer = initializers::glorot_uniform();
  Regularizer kernel_regularizer = {};
  Tensor mask = {};
  std::string name = {};
};
/// Self-attention, then two dense layers, each part with a norm and a residual connection.
Tensor transformer_block(const Scope& scope, const Tensor& x, const TransformerBlockOptions& options);

}  // namespace lockstep::layers
