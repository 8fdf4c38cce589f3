// Dot-product attention as one op, so that a back end need not hold the weights of all pairs.
#pragma once

#include <optional>

#include "lockstep/detail/ops/random.h"

namespace lockstep::detail::inline libcore {

struct AttentionSettings {
  double scale = 1;            ///< of the scores
  bool causal = false;         ///< query i sees the keys up to i
  bool blind_average = false;  ///< a query that sees no key gets the mean of the values, and not zero
  double dropout = 0;          ///< of the weights
};

/// Inputs: the query [N, T, heads, D], the key [N, S, heads, D] and the value [N, S, heads, E]; for the
/// gradient, the result's cotangent [N, T, heads, E]; any masks; and with dropout, the clock.
struct Attention : Op {
  AttentionSettings settings;
  RandomDraw noise;  ///< over [N, heads, T, S]; its type follows from the inputs

  /// If so, the outputs are the gradients of the query, key and value.
  virtual bool is_gradient() const = 0;
  std::size_t first_mask() const { return is_gradient() ? 4 : 3; }
  /// The masks among a node's inputs.
  template <class T>
  std::span<const T> masks(std::span<const T> inputs) const {
    return inputs.first(inputs.size() - (settings.dropout > 0 ? 1 : 0)).subspan(first_mask());
  }

  OpKind kind() const override { return OpKind::fused; }
  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& node) const override;
  double flops(const Node& node) const override;
};

/// Whether the node is attention with dropout, which has a RandomDraw within it.
bool drops_attention(const Node& node);

struct AttentionOperands {
  Tensor query, key, value;
  /// Bools that broadcast to [N, heads, T, S]. A query sees the keys where all are true.
  Tensors masks = {};
  std::optional<RandomKey> random = {};  ///< for dropout
};

/// The mixed values, [N, T, heads, E].
Tensor attend(const AttentionOperands& operands, const AttentionSettings& settings);
/// The weights with which attend() mixes them before dropout, [N, heads, T, S].
Tensor attention_weights(const AttentionOperands& operands, const AttentionSettings& settings);
/// The softmax of scores [N, heads, T, S] over the keys that each query sees.
Tensor masked_softmax(const Tensor& scores, const Tensors& masks, const AttentionSettings& settings);

}  // namespace lockstep::detail::inline libcore
