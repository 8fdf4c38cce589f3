// A GPT that reads and writes bytes. char_gpt.cpp trains it and samples from it.
#pragma once

#include <lockstep/lockstep.h>

namespace char_gpt {

using namespace lockstep;

inline constexpr std::int64_t kContext = 64;

inline Tensor logits_of(const Scope& scope, const Tensor& tokens) {
  Tensor x = layers::embedding(scope, tokens, {.input_dim = 256, .output_dim = 96, .name = "tokens"});
  for (int block = 0; block < 3; ++block) {
    x = layers::transformer_block(scope, x,
                                  {.num_heads = 4,
                                   .use_causal_mask = true,
                                   .rotary = true,
                                   .norm = layers::BlockNorm::rms,
                                   .use_bias = false});
  }
  return layers::tied_embedding(scope, layers::rms_norm(scope, x), {.embedding = "tokens"});
}

/// Draws the byte after the last one, from the ten most likely.
inline Tensor next_token(const Scope& scope, const Tensor& logits) {
  const Tensor last = squeeze(strided_slice(logits, 1, {.start = -1}), {1});
  const TopK likely = top_k(last, 10);
  const Tensor choice =
      random_categorical(scope.random(), likely.values / prediction_input(scope, "temperature", {1}));
  return squeeze(take_along_axis(likely.indices, expand_dims(choice, 1), 1), {1});
}

inline EstimatorSpec model_fn(const Scope& scope, const Features& features, const Features& labels) {
  const Tensor logits = logits_of(scope, features["tokens"]);
  if (scope.mode() == Mode::predict) return {.predictions = {{"next", next_token(scope, logits)}}};
  const Tensor log_likelihoods = take_along_axis(log_softmax(logits), expand_dims(labels["next"], -1), -1);
  return {.loss = -mean(log_likelihoods), .optimizer = optimizers::muon({.learning_rate = 0.004})};
}

}  // namespace char_gpt
