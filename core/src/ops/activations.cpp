#include "lockstep/detail/ops/patterns.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

Tensor leaked(const Tensor& x, double slope) { return slope == 0 ? constant(0, x.dtype()) : x * slope; }

/// Inputs: a cotangent and the activation's output. With this op the backward pass needs no stored mask.
struct LeakyReluGradient final : OpOf<LeakyReluGradient, FusedLikeInput> {
  static constexpr std::string_view kName = "leaky_relu_gradient";
  double slope = 0;
  static void fields(auto& op, const auto& visit) { visit("slope", op.slope); }

  Tensors expand(const Tensors& x) const override {
    return {select(greater(x[1], 0), x[0], leaked(x[0], slope))};
  }
};

struct LeakyRelu final : OpOf<LeakyRelu, FusedLikeInput> {
  static constexpr std::string_view kName = "leaky_relu";
  double slope = 0;
  static void fields(auto& op, const auto& visit) { visit("slope", op.slope); }

  Tensors expand(const Tensors& x) const override {
    return {select(less(x[0], 0), leaked(x[0], slope), x[0])};
  }
  Tensors gradient(const Backward& b) const override {
    LeakyReluGradient op;
    op.slope = slope;
    return {apply_one(op, {b.dy(), b.y()})};
  }
};

struct AtMost final : OpOf<AtMost, FusedLikeInput> {
  static constexpr std::string_view kName = "at_most";
  double limit = 0;
  bool rectifies = false;  ///< with a ReLU first, whose own result the gradient then does not need
  static void fields(auto& op, const auto& visit) {
    visit("limit", op.limit);
    visit("rectifies", op.rectifies);
  }

  Tensors expand(const Tensors& x) const override { return {minimum(rectifies ? relu(x[0]) : x[0], limit)}; }
  Tensors gradient(const Backward& b) const override {
    const Tensor below = select(less(b.y(), limit), b.dy(), 0);
    return {rectifies ? select(greater(b.y(), 0), below, 0) : below};
  }
};

struct Sigmoid final : OpOf<Sigmoid, FusedLikeInput> {
  static constexpr std::string_view kName = "sigmoid";
  Tensors expand(const Tensors& x) const override { return {1 / (1 + exp(-x[0]))}; }
  Tensors gradient(const Backward& b) const override { return {b.dy() * b.y() * (1 - b.y())}; }
};

struct Softplus final : OpOf<Softplus, FusedLikeInput> {
  static constexpr std::string_view kName = "softplus";
  Tensors expand(const Tensors& x) const override { return {maximum(x[0], 0) + log1p(exp(-abs(x[0])))}; }
  Tensors gradient(const Backward& b) const override { return {b.dy() * sigmoid(b.x())}; }
};

template <class Self>
struct AlongAxis : OpOf<Self, FusedLikeInput> {
  std::int64_t axis = 0;
  static void fields(auto& op, const auto& visit) { visit("axis", op.axis); }

  static Tensor of(const Tensor& x, std::int64_t along) {
    Self op;
    op.axis = axis_in(op.name(), x, along);
    return apply_one(op, {x});
  }
  BatchRule batch_rule(const Node& node) const override { return rowwise_unless_along_batch(node, axis); }
  Tensor below_max(const Tensor& x) const { return x - max(x, {axis}, true); }
  Tensor total(const Tensor& x) const { return sum(x, {axis}, true); }
};

struct Softmax final : AlongAxis<Softmax> {
  static constexpr std::string_view kName = "softmax";
  Tensors expand(const Tensors& x) const override {
    const Tensor weights = exp(below_max(x[0]));
    return {weights / total(weights)};
  }
  Tensors gradient(const Backward& b) const override { return {b.y() * (b.dy() - total(b.dy() * b.y()))}; }
};

struct LogSoftmax final : AlongAxis<LogSoftmax> {
  static constexpr std::string_view kName = "log_softmax";
  Tensors expand(const Tensors& x) const override {
    const Tensor shifted = below_max(x[0]);
    return {shifted - log(total(exp(shifted)))};
  }
  Tensors gradient(const Backward& b) const override {
    const Tensor spread = total(b.dy());
    return {b.dy() - exp(b.y()) * spread};
  }
};

}  // namespace

void register_activations(OpRegistry& registry) {
  registry.add<LeakyRelu, LeakyReluGradient, AtMost, Sigmoid, Softplus, Softmax, LogSoftmax>();
}

Tensor capped_relu(const Tensor& x, double cap) {
  AtMost op;
  op.limit = cap;
  op.rectifies = true;
  return apply_one(op, {x});
}

Tensor softmax_logits(const Tensor& x) {
  const auto* op = Node::of(x).op_as<Softmax>();
  return op && op->axis == x.rank() - 1 ? Node::of(x).inputs[0] : Tensor();
}

Tensor sigmoid_logits(const Tensor& x) {
  return Node::of(x).op_as<Sigmoid>() ? Node::of(x).inputs[0] : Tensor();
}

}  // namespace detail::inline libcore

Tensor relu(const Tensor& x) { return leaky_relu(x, 0); }

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  if (!(negative_slope >= 0))
    detail::reject("leaky_relu: expected a slope of 0 or more, found ", negative_slope);
  detail::LeakyRelu op;
  op.slope = negative_slope;
  return detail::apply_one(op, {x});
}

Tensor sigmoid(const Tensor& x) { return detail::apply_one(detail::Sigmoid(), {x}); }
Tensor softplus(const Tensor& x) { return detail::apply_one(detail::Softplus(), {x}); }
Tensor softmax(const Tensor& x, std::int64_t axis) { return detail::Softmax::of(x, axis); }
Tensor log_softmax(const Tensor& x, std::int64_t axis) { return detail::LogSoftmax::of(x, axis); }

}  // namespace lockstep
