// BERT and its relatives.

#include <bit>

#include "networks/architectures.h"
#include "networks/encoder.h"

namespace lockstep::detail::inline libpretrained {
namespace {

constexpr const char* kClassifies = "ForSequenceClassification";

/// RoBERTa and MPNet count the tokens that are no padding, from after the padding's id.
Tensor positions_after_padding(const Tensor& ids, const Setting& config) {
  const double padding = number_in(config, "pad_token_id", 1);
  const Tensor counts = cast(not_equal(ids, padding), DType::int32);
  return cumsum(counts, 1) * counts + padding;
}

/// Gives the last tokens, or an empty tensor if nothing more is wanted.
Tensor text_tokens(Modules& modules, const Encoder& encoder, const Masked& ids, const Tensor& positions) {
  Tensor x = modules.embedding("embeddings.word_embeddings", ids.tensor);
  if (constexpr const char* kTypes = "embeddings.token_type_embeddings"; modules.has(kTypes))
    x = x + modules.embedding(kTypes, full({1}, 0, DType::int64));
  x = x + modules.embedding("embeddings.position_embeddings", positions);
  x = modules.dropout("embeddings", modules.layer_norm("embeddings.LayerNorm", x, encoder.epsilon),
                      encoder.dropout);
  if (modules.offer("embeddings", {x, ids.mask})) return {};
  x = encoder.run(modules, {x, ids.mask});
  return !x || modules.offer(kTokens, {x, ids.mask}) ? Tensor() : x;
}

void offer_logits(Modules& modules, const Tensor& tokens, const char* hidden, const char* activation,
                  const char* last) {
  modules.offer(kLogits, {modules.linear(last, modules.linear(hidden, first_token(tokens), activation))});
}

/// T5's 32 buckets: one for each distance below 8, and then two for each doubling, in either direction.
Tensor distance_buckets(std::int64_t length) {
  std::vector<std::int32_t> buckets;
  buckets.reserve(length * length);
  for (std::int64_t at = 0; at < length * length; ++at) {
    const std::int64_t offset = at % length - at / length, distance = std::abs(offset);
    const auto halvings =
        static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(distance * distance / 64)));
    buckets.push_back(static_cast<std::int32_t>(
        (offset > 0 ? 16 : 0) + (distance < 8 ? distance : std::min<std::int64_t>(7 + halvings, 15))));
  }
  return constant(Array({length, length}, buckets));
}

}  // namespace

void bert(Modules& modules, const Setting& config, const Masked& input) {
  const Encoder encoder = Encoder::of(
      config,
      {"attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense",
       "attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"},
      false);
  const bool is_roberta = config["model_type"].text() != "bert";
  const Tensor tokens =
      text_tokens(modules, encoder, input,
                  is_roberta ? positions_after_padding(input.tensor, config) : arange(input.tensor.dim(1)));
  if (tokens && has_head(config, kClassifies))
    offer_logits(modules, tokens, is_roberta ? "classifier.dense" : "pooler.dense", "tanh",
                 is_roberta ? "classifier.out_proj" : "classifier");
}

void distilbert(Modules& modules, const Setting& config, const Masked& input) {
  const Encoder encoder{
      .prefix = "transformer.layer.",
      .names = {"attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm",
                "ffn.lin1", "ffn.lin2", "output_layer_norm"},
      .normalizes_first = false,
      .blocks = config["n_layers"].integer(),
      .heads = schema::positive().check(config["n_heads"]).integer(),
      .epsilon = 1e-12,
      .activation = activation_in(config, "activation", "gelu"),
      .dropout = number_in(config, "dropout", 0),
      .attention_dropout = number_in(config, "attention_dropout", 0)};
  const Tensor tokens = text_tokens(modules, encoder, input, arange(input.tensor.dim(1)));
  if (tokens && has_head(config, kClassifies))
    offer_logits(modules, tokens, "pre_classifier", "relu", "classifier");
}

void mpnet(Modules& modules, const Setting& config, const Masked& input) {
  Encoder encoder =
      Encoder::of(config,
                  {"attention.attn.q", "attention.attn.k", "attention.attn.v", "attention.attn.o",
                   "attention.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"},
                  false);
  const Tensor biases =
      modules.embedding("encoder.relative_attention_bias", distance_buckets(input.tensor.dim(1).size()));
  encoder.score_bias = transpose(biases, {2, 0, 1});
  const Tensor tokens = text_tokens(modules, encoder, input, positions_after_padding(input.tensor, config));
  if (tokens && has_head(config, kClassifies))
    offer_logits(modules, tokens, "classifier.dense", "tanh", "classifier.out_proj");
}

}  // namespace lockstep::detail::inline libpretrained
