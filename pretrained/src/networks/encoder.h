// The transformer blocks that the networks for pictures and for text share.
#pragma once

#include "networks/modules.h"

namespace lockstep::detail::inline libpretrained {

struct Encoder {
  /// The modules, within a block. Where `key` is empty, `query` makes all three.
  struct Names {
    std::string query, key, value, attention_output, attention_norm, widening, narrowing, feed_forward_norm;
    std::string attention_scale = {}, feed_forward_scale = {};  ///< tensors, if it has them
  };

  /// The `encoder.layer` of a config of Transformers.
  static Encoder of(const Setting& config, Names names, bool normalizes_first);

  /// Offers each block's result. Gives an empty tensor if building can stop there.
  Tensor run(Modules& modules, const Masked& tokens) const;

  std::string prefix;  ///< of a block's name, before its number
  Names names;
  bool normalizes_first;
  std::int64_t blocks, heads;
  double epsilon;
  Activation activation;
  double dropout = 0, attention_dropout = 0;
  Tensor score_bias = {};  ///< [heads, queries, keys], if there is one
};

/// The first token of each row, as [batch, features].
Tensor first_token(const Tensor& tokens);

}  // namespace lockstep::detail::inline libpretrained
