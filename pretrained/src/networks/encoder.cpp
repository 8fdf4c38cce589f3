#include "networks/encoder.h"

#include <cmath>

#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/trace.h"
#include "networks/architectures.h"

namespace lockstep::detail::inline libpretrained {
namespace {

Tensor self_attention(const Encoder& encoder, Modules& modules, const std::string& block, const Tensor& x,
                      const Tensor& mask) {
  const Encoder::Names& names = encoder.names;
  const Tensor first = modules.linear(block + names.query, x);
  Tensors parts = names.key.empty() ? split(first, 3, -1)
                                    : Tensors{first, modules.linear(block + names.key, x),
                                              modules.linear(block + names.value, x)};
  for (Tensor& part : parts) part = reshape(part, {x.dim(0), x.dim(1), encoder.heads, -1});
  const Scope own = modules.scope_of(block + names.query);
  const OriginGuard origin(origin_in(own));
  AttentionOperands operands{parts[0], parts[1], parts[2]};
  if (mask) operands.masks = {reshape(mask, {x.dim(0), 1, 1, x.dim(1)})};
  const double scale = 1 / std::sqrt(static_cast<double>(parts[0].dim(-1).size()));
  Tensor mixed;
  if (encoder.score_bias) {
    const Tensor scores = einsum("bqhd,bkhd->bhqk", {parts[0], parts[1]}) * scale + encoder.score_bias;
    const Tensor weights = modules.dropout(block + names.query, masked_softmax(scores, operands.masks, {}),
                                           encoder.attention_dropout);
    mixed = einsum("bhqk,bkhd->bqhd", {weights, parts[2]});
  } else {
    operands.random = own.random();
    mixed = attend(operands, {.scale = scale, .dropout = own.training() ? encoder.attention_dropout : 0});
  }
  return reshape(mixed, {x.dim(0), x.dim(1), -1});
}

}  // namespace

Encoder Encoder::of(const Setting& config, Names names, bool normalizes_first) {
  return {.prefix = "encoder.layer.",
          .names = std::move(names),
          .normalizes_first = normalizes_first,
          .blocks = config["num_hidden_layers"].integer(),
          .heads = schema::positive().check(config["num_attention_heads"]).integer(),
          .epsilon = number_in(config, "layer_norm_eps", 1e-12),
          .activation = activation_in(config, "hidden_act", "gelu"),
          .dropout = number_in(config, "hidden_dropout_prob", 0),
          .attention_dropout = number_in(config, "attention_probs_dropout_prob", 0)};
}

Tensor Encoder::run(Modules& modules, const Masked& tokens) const {
  Tensor x = tokens.tensor;
  for (std::int64_t at = 0; at < blocks; ++at) {
    const std::string block = cat(prefix, at, '.');
    const auto add = [&](const std::string& norm, const std::string& last, const std::string& scale,
                         const auto& branch) {
      const Tensor inner = branch(normalizes_first ? modules.layer_norm(block + norm, x, epsilon) : x);
      Tensor y = modules.dropout(block + last, modules.linear(block + last, inner), dropout);
      if (!scale.empty()) y = y * modules.parameter(block + scale, 1);
      x = normalizes_first ? y + x : modules.layer_norm(block + norm, y + x, epsilon);
    };
    add(names.attention_norm, names.attention_output, names.attention_scale,
        [&](const Tensor& input) { return self_attention(*this, modules, block, input, tokens.mask); });
    add(names.feed_forward_norm, names.narrowing, names.feed_forward_scale,
        [&](const Tensor& input) { return modules.linear(block + names.widening, input, activation); });
    if (modules.offer(cat(prefix, at), {x, tokens.mask})) return {};
  }
  return x;
}

Tensor first_token(const Tensor& tokens) { return squeeze(slice(tokens, 1, 0, 1), {1}); }

}  // namespace lockstep::detail::inline libpretrained
