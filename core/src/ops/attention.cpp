#include "lockstep/detail/ops/attention.h"

#include <algorithm>

#include "lockstep/detail/autodiff.h"
#include "lockstep/detail/ops/leaves.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {
namespace {

/// Between [N, time, heads, depth] and [N, heads, time, depth].
Tensor swap_heads(const Tensor& x) { return transpose(x, {0, 2, 1, 3}); }

Shape shape_of_scores(const Shape& query, const Shape& key) { return {query[0], query[2], query[1], key[1]}; }

void require_mask(const TensorType& mask, const Shape& scores) {
  const auto fits = [](Dim own, Dim wanted) { return own == wanted || own == Dim(1); };
  if (mask.dtype != DType::boolean || mask.shape.size() > scores.size() ||
      !std::equal(mask.shape.rbegin(), mask.shape.rend(), scores.rbegin(), fits))
    reject("a mask of ", mask.shape, " does not go with scores of ", scores);
}

template <class Self>
struct AttentionOf : OpOf<Self, Attention> {
  static void fields(auto& op, const auto& visit) {
    visit("scale", op.settings.scale);
    visit("causal", op.settings.causal);
    visit("blind_average", op.settings.blind_average);
    visit("dropout", op.settings.dropout);
    visit("stream", op.noise.stream);
    visit("example_size", op.noise.example_size);
    visit("first_row", op.noise.first_row);
  }

  OpPtr bind(const Binding& binding) const override {
    const auto op = this->bound_copy(binding);
    op->noise.first_row = binding.first_row;
    return op;
  }

 protected:
  /// The forward pass on three operands. The masks and the clock come from `inputs`.
  Tensor mixed(const Tensors& operands, const Tensors& inputs) const {
    const std::span own_masks = this->masks(std::span(inputs));
    Tensor weights = attention_weights(
        {operands[0], operands[1], operands[2], {own_masks.begin(), own_masks.end()}}, this->settings);
    if (this->settings.dropout > 0) {
      RandomDraw draw = this->noise;
      draw.type = {widened(weights.dtype()), weights.shape()};
      weights = dropout_by(apply_one(draw, {inputs.back()}), weights, this->settings.dropout);
    }
    return swap_heads(matmul(weights, swap_heads(operands[2])));
  }
};

/// It computes the weights again, so the forward pass keeps nothing but its operands.
struct AttentionGradient final : AttentionOf<AttentionGradient> {
  static constexpr std::string_view kName = "attention_gradient";
  bool is_gradient() const override { return true; }

  Tensors expand(const Tensors& x) const override {
    const Tensors operands = {identity(x[0]), identity(x[1]), identity(x[2])};
    return backpropagate({mixed(operands, x)}, {x[3]}, operands, Node::of(operands.front()).serial);
  }
};

struct AttentionResult final : AttentionOf<AttentionResult> {
  static constexpr std::string_view kName = "attention";
  bool is_gradient() const override { return false; }

  Tensors expand(const Tensors& x) const override { return {mixed(x, x)}; }
  Tensors gradient(const Backward& b) const override {
    const auto op = std::make_shared<AttentionGradient>();
    op->settings = settings;
    op->noise = noise;
    Tensors inputs = b.inputs;
    inputs.insert(inputs.begin() + 3, b.dy());
    return detail::apply(op, std::move(inputs));
  }
};

}  // namespace

void register_attention(OpRegistry& registry) { registry.add<AttentionResult, AttentionGradient>(); }

Types Attention::infer(const Types& inputs) const {
  if (!(settings.dropout >= 0 && settings.dropout < 1))
    reject("expected a dropout in [0, 1), found ", settings.dropout);
  if (!(settings.scale > 0)) reject("expected a positive scale, found ", settings.scale);
  if (inputs.size() < first_mask() + (settings.dropout > 0 ? 1 : 0)) reject("found too few operands");
  const std::span operands = std::span(inputs).first(first_mask());
  require_floating(inputs[0]);
  require_same_dtype(operands);
  const Shape& query = inputs[0].shape;
  const Shape& key = inputs[1].shape;
  const Shape& value = inputs[2].shape;
  if (std::ranges::any_of(operands, [](const TensorType& type) { return type.shape.size() != 4; }) ||
      key != Shape{query[0], key[1], query[2], query[3]} ||
      value != Shape{query[0], key[1], query[2], value[3]})
    reject("the query ", query, ", key ", key, " and value ", value, " do not go together");
  for (const TensorType& mask : masks(std::span(inputs))) require_mask(mask, shape_of_scores(query, key));
  const TensorType result{inputs[0].dtype, {query[0], query[1], query[2], value[3]}};
  if (!is_gradient()) return {result};
  if (inputs[3] != result) reject("expected a cotangent of ", result, ", found ", inputs[3]);
  return {inputs[0], inputs[1], inputs[2]};
}

BatchRule Attention::batch_rule(const Node& node) const {
  const auto is_late = [](const Tensor& x) { return batch_axis(x.shape()) > 0; };
  return std::ranges::any_of(node.inputs, is_late) ? BatchRule::mixes_rows : BatchRule::rowwise;
}

// As for a convolution, the count is that of the plain formula.
double Attention::flops(const Node& node) const {
  const Tensors& x = node.inputs;
  return (is_gradient() ? 4 : 2) * static_cast<double>(x[0].dim(1).size()) *
         (elements(type_of(x[1])) + elements(type_of(x[2])));
}

bool drops_attention(const Node& node) {
  const auto* op = node.op_as<Attention>();
  return op != nullptr && op->settings.dropout > 0;
}

Tensor masked_softmax(const Tensor& scores, const Tensors& masks, const AttentionSettings& settings) {
  Tensor seen;
  if (settings.causal) {
    seen = less(arange(scores.dim(3), DType::float32),
                expand_dims(arange(scores.dim(2), DType::float32), 1) + 1);
  }
  for (const Tensor& mask : masks) {
    require_mask(type_of(mask), scores.shape());
    seen = seen ? logical_and(seen, mask) : mask;
  }
  if (!seen) return softmax(scores);
  // The softmax gives this score a weight of 0, unless all are masked.
  const Tensor weights = softmax(select(seen, scores, scores.dtype() == DType::float16 ? -6e4 : -3e38));
  return settings.blind_average || masks.empty() ? weights : select(seen, weights, 0);
}

Tensor attention_weights(const AttentionOperands& operands, const AttentionSettings& settings) {
  const Tensor query = settings.scale == 1 ? operands.query : operands.query * settings.scale;
  return masked_softmax(matmul(swap_heads(query), swap_heads(operands.key), false, true), operands.masks,
                        settings);
}

Tensor attend(const AttentionOperands& operands, const AttentionSettings& settings) {
  Tensors inputs = {operands.query, operands.key, operands.value};
  Shape rows;
  for (const Tensor& x : inputs) rows = broadcast_shapes(rows, {x.dim(0)});
  for (Tensor& x : inputs) {
    Shape shape = x.shape();
    shape.front() = rows.front();
    x = broadcast_to(x, shape);
  }
  AttentionResult op;
  op.settings = settings;
  inputs.insert(inputs.end(), operands.masks.begin(), operands.masks.end());
  if (settings.dropout > 0) {
    if (!operands.random) fail("attention with dropout has no random key");
    const RandomStream random = RandomStream::of(*operands.random);
    op.noise.stream = static_cast<std::int64_t>(random.stream);
    if (rows.front().batched())
      op.noise.example_size = elements_of(at_batch(shape_of_scores(inputs[0].shape(), inputs[1].shape()), 1));
    inputs.push_back(random.clock);
  }
  return apply_one(std::move(op), std::move(inputs));
}

}  // namespace lockstep::detail::inline libcore
