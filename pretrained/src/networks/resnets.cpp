#include "lockstep/detail/json.h"
#include "lockstep/detail/ops/pooling.h"
#include "networks/architectures.h"

namespace lockstep::detail::inline libpretrained {
namespace {

/// Three by three, with a stride of 2 and PyTorch's padding of 1.
Tensor stem_pooling(const Tensor& x) {
  const Dims size = {x.dim(1).size(), x.dim(2).size()};
  return max_pool(x, {size, {3, 3}, {ceil_div(size[0], 2), ceil_div(size[1], 2)}, {2, 2}, {1, 1}, {1, 1}});
}

void offer_pooled(Modules& modules, const Tensor& map, const std::string& classifier) {
  if (modules.offer(kFeatureMap, {map})) return;
  const Tensor features = mean(map, {1, 2});
  if (!modules.offer(kFeatures, {features}) && modules.has(classifier))
    modules.offer(kLogits, {modules.linear(classifier, features)});
}

Tensor timm_stem(Modules& modules, Tensor x) {
  if (modules.has("conv1")) return relu(modules.batch_norm("bn1", modules.convolution("conv1", x, 2)));
  x = relu(modules.batch_norm("conv1.1", modules.convolution("conv1.0", x, 2)));
  x = relu(modules.batch_norm("conv1.4", modules.convolution("conv1.3", x, 1)));
  return relu(modules.batch_norm("bn1", modules.convolution("conv1.6", x, 1)));
}

Tensor timm_shortcut(Modules& modules, const std::string& name, const Tensor& x, std::int64_t stride) {
  if (modules.has(name + ".0"))
    return modules.batch_norm(name + ".1", modules.convolution(name + ".0", x, stride));
  if (!modules.has(name + ".1")) return x;
  const Tensor pooled = stride == 1 ? x : average_pool2d(x, 2, 2, Padding::same);
  return modules.batch_norm(name + ".2", modules.convolution(name + ".1", pooled, 1));
}

Tensor timm_block(Modules& modules, const std::string& block, const Tensor& x, std::int64_t stride) {
  const int count = modules.has(block + ".conv3") ? 3 : 2;
  Tensor y = x;
  for (int at = 1; at <= count; ++at) {
    y = modules.batch_norm(cat(block, ".bn", at),
                           modules.convolution(cat(block, ".conv", at), y, at == count - 1 ? stride : 1));
    if (at < count) y = relu(y);
  }
  if (modules.has(block + ".se.fc1")) {
    const Tensor squeezed = relu(modules.convolution(block + ".se.fc1", mean(y, {1, 2}, true), 1));
    y = y * sigmoid(modules.convolution(block + ".se.fc2", squeezed, 1));
  }
  const Tensor shortcut = timm_shortcut(modules, block + ".downsample", x, stride);
  return relu(y + shortcut);
}

Tensor normalized_convolution(Modules& modules, const std::string& name, const Tensor& x,
                              std::int64_t stride) {
  return modules.batch_norm(name + ".normalization", modules.convolution(name + ".convolution", x, stride));
}

Tensor microsoft_block(Modules& modules, const Setting& config, const std::string& block, const Tensor& x,
                       std::int64_t stride) {
  const int count = modules.has(block + ".layer.2.convolution") ? 3 : 2;
  const int striding = count == 3 && text_or_empty(config["downsample_in_bottleneck"]) != "true" ? 1 : 0;
  Tensor y = x;
  for (int at = 0; at < count; ++at) {
    y = normalized_convolution(modules, cat(block, ".layer.", at), y, at == striding ? stride : 1);
    if (at + 1 < count) y = relu(y);
  }
  const bool projects = modules.has(block + ".shortcut.convolution");
  const Tensor shortcut = projects ? normalized_convolution(modules, block + ".shortcut", x, stride) : x;
  return relu(y + shortcut);
}

}  // namespace

void timm_resnet(Modules& modules, const Setting& /*config*/, const Masked& input) {
  Tensor x = timm_stem(modules, input.tensor);
  if (modules.offer("stem", {x})) return;
  x = stem_pooling(x);
  for (int stage = 1; stage <= 4; ++stage) {
    for (int at = 0; at == 0 || modules.has(cat("layer", stage, '.', at, ".conv1")); ++at) {
      const std::string block = cat("layer", stage, '.', at);
      x = timm_block(modules, block, x, stage > 1 && at == 0 ? 2 : 1);
      if (modules.offer(block, {x})) return;
    }
    if (modules.offer(cat("layer", stage), {x})) return;
  }
  offer_pooled(modules, x, "fc");
}

void microsoft_resnet(Modules& modules, const Setting& config, const Masked& input) {
  if (config["hidden_act"] && config["hidden_act"].text() != "relu")
    reject("a ResNet of ", config["hidden_act"].text(), " is not supported");
  Tensor x = stem_pooling(relu(normalized_convolution(modules, "embedder.embedder", input.tensor, 2)));
  if (modules.offer("embedder", {x})) return;
  const bool first_strides = text_or_empty(config["downsample_in_first_stage"]) == "true";
  for (int stage = 0; const std::int64_t depth : config["depths"].integers()) {
    for (std::int64_t at = 0; at < depth; ++at) {
      const std::string block = cat("encoder.stages.", stage, ".layers.", at);
      x = microsoft_block(modules, config, block, x, at == 0 && (stage > 0 || first_strides) ? 2 : 1);
      if (modules.offer(block, {x})) return;
    }
    if (modules.offer(cat("encoder.stages.", stage++), {x})) return;
  }
  offer_pooled(modules, x, "classifier.1");
}

}  // namespace lockstep::detail::inline libpretrained
