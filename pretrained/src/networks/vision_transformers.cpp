#include <cmath>

#include "networks/architectures.h"
#include "networks/encoder.h"

namespace lockstep::detail::inline libpretrained {
namespace {

struct VisionNames {
  std::string patches, class_token, positions, norm;
};

VisionNames names_of_transformers() {
  return {"embeddings.patch_embeddings.projection", "embeddings.cls_token", "embeddings.position_embeddings",
          "layernorm"};
}

/// The learned positions, resized from their square to this grid of patches.
Tensor positions_for(const Tensor& learned, Size2d grid) {
  const std::int64_t count = learned.dim(1).size() - 1,
                     side = std::llround(std::sqrt(static_cast<double>(count)));
  if (count == grid.height * grid.width && (grid.height == grid.width || side * side != count))
    return learned;
  const Tensor square = reshape(slice(learned, 1, 1, count), {1, side, side, learned.dim(2)});
  return concat({slice(learned, 1, 0, 1),
                 reshape(resize(square, grid, {Interpolation::bicubic}), {1, -1, learned.dim(2)})},
                1);
}

/// Gives the last tokens, or an empty tensor if nothing more is wanted.
Tensor vision_tokens(Modules& modules, const Encoder& encoder, const VisionNames& names,
                     const Tensor& images) {
  const Tensor grid = modules.convolution(names.patches, images,
                                          modules.dims(names.patches + ".weight", 4).back(), Padding::valid);
  const Tensor first = broadcast_to(modules.parameter(names.class_token, 3), {grid.dim(0), 1, grid.dim(3)});
  Tensor x = concat({first, reshape(grid, {grid.dim(0), -1, grid.dim(3)})}, 1);
  x = x + positions_for(modules.parameter(names.positions, 3), {grid.dim(1).size(), grid.dim(2).size()});
  x = encoder.run(modules, {modules.dropout(names.positions, x, encoder.dropout)});
  if (!x) return {};
  x = modules.layer_norm(names.norm, x, encoder.epsilon);
  return modules.offer(kTokens, {x}) || modules.offer(kFeatures, {first_token(x)}) ? Tensor() : x;
}

}  // namespace

std::int64_t timm_vit_blocks(const Setting& config) {
  return config["architecture"].text().starts_with("vit_large") ? 24 : 12;
}

void timm_vit(Modules& modules, const Setting& config, const Masked& input) {
  constexpr std::int64_t kHeadSize = 64;
  const Encoder encoder{.prefix = "blocks.",
                        .names = {"attn.qkv", "", "", "attn.proj", "norm1", "mlp.fc1", "mlp.fc2", "norm2"},
                        .normalizes_first = true,
                        .blocks = timm_vit_blocks(config),
                        .heads = std::max<std::int64_t>(modules.dims("cls_token", 3).back() / kHeadSize, 1),
                        .epsilon = 1e-6,
                        .activation = "gelu"};
  const Tensor tokens =
      vision_tokens(modules, encoder, {"patch_embed.proj", "cls_token", "pos_embed", "norm"}, input.tensor);
  if (tokens && modules.has("head")) modules.offer(kLogits, {modules.linear("head", first_token(tokens))});
}

void google_vit(Modules& modules, const Setting& config, const Masked& input) {
  const Encoder encoder = Encoder::of(
      config,
      {"attention.attention.query", "attention.attention.key", "attention.attention.value",
       "attention.output.dense", "layernorm_before", "intermediate.dense", "output.dense", "layernorm_after"},
      true);
  const Tensor tokens = vision_tokens(modules, encoder, names_of_transformers(), input.tensor);
  if (tokens && modules.has("classifier"))
    modules.offer(kLogits, {modules.linear("classifier", first_token(tokens))});
}

void dinov2(Modules& modules, const Setting& config, const Masked& input) {
  Encoder encoder = Encoder::of(config,
                                {"attention.attention.query", "attention.attention.key",
                                 "attention.attention.value", "attention.output.dense", "norm1", "mlp.fc1",
                                 "mlp.fc2", "norm2", "layer_scale1.lambda1", "layer_scale2.lambda1"},
                                true);
  encoder.epsilon = number_in(config, "layer_norm_eps", 1e-6);
  const Tensor tokens = vision_tokens(modules, encoder, names_of_transformers(), input.tensor);
  if (!tokens || !modules.has("classifier")) return;
  const Tensor patches = mean(slice(tokens, 1, 1, tokens.dim(1).size() - 1), {1});
  modules.offer(kLogits, {modules.linear("classifier", concat({first_token(tokens), patches}, 1))});
}

}  // namespace lockstep::detail::inline libpretrained
