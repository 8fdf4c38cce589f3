#include "lockstep/detail/ops/leaves.h"

#include "lockstep/detail/ops/patterns.h"
#include "ops/common.h"
#include "ops/fence.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

thread_local std::uint64_t assignment_count = 0;

struct Marker : Rowwise {
  OpKind kind() const override { return OpKind::view; }
  Types infer(const Types& inputs) const override { return {inputs.front()}; }
  bool is_linear() const override { return true; }
};

struct Identity final : OpOf<Identity, Marker> {
  static constexpr std::string_view kName = "identity";
  Tensors gradient(const Backward& backward) const override { return {backward.dy()}; }
};

struct StopGradient final : OpOf<StopGradient, Marker> {
  static constexpr std::string_view kName = "stop_gradient";
  Tensors gradient(const Backward& /*backward*/) const override { return {}; }
};

struct Assign final : OpOf<Assign, Marker> {
  static constexpr std::string_view kName = "assign";
  std::string variable;
  std::int64_t version = 0;
  static void fields(auto& op, const auto& visit) {
    visit("variable", op.variable);
    visit("version", op.version);
  }
  Tensors gradient(const Backward& /*backward*/) const override { return {}; }
};

/// The result has no batch axis, so every rank binds this op to the global batch size.
struct ElementCount final : OpOf<ElementCount, Rowwise> {
  static constexpr std::string_view kName = "element_count";
  TensorType counted;
  static void fields(auto& op, const auto& visit) {
    visit("dtype", op.counted.dtype);
    visit("shape", op.counted.shape);
  }
  Types infer(const Types& /*inputs*/) const override { return {{counted.dtype, {}}}; }
  void evaluate(const KernelArgs& args) const override {
    std::int64_t count = 1;
    for (const Dim dim : counted.shape) count *= dim.size();
    args.outputs[0].set(0, count);
  }
};

struct ExternalValue final : NamedLeafOf<ExternalValue> {
  static constexpr std::string_view kName = "external_value";
  std::function<void(const View&)> read;

  OpKind kind() const override { return OpKind::compute; }
  void evaluate(const KernelArgs& args) const override { read(args.outputs[0]); }
};

template <class Leaf>
Tensor named_leaf(Leaf op, std::string name, TensorType type) {
  op.key = std::move(name);
  op.type = std::move(type);
  return apply_one(std::move(op), {});
}

}  // namespace

void register_leaves(OpRegistry& registry) {
  registry.add<Input, StoredValue, Constant, Identity, Fence, StopGradient, Assign, ElementCount>();
}

Tensor input(std::string name, TensorType type) {
  return named_leaf(Input(), std::move(name), std::move(type));
}

Tensor stored_value(std::string variable, TensorType type, bool partitioned) {
  StoredValue op;
  op.partitioned = partitioned;
  return named_leaf(std::move(op), std::move(variable), std::move(type));
}

Tensor external_value(std::string name, TensorType type, std::function<void(const View&)> read) {
  ExternalValue op;
  op.key = std::move(name);
  op.type = std::move(type);
  op.read = std::move(read);
  return apply_one(std::move(op), {});
}

Tensor assignment(std::string variable, std::int64_t version, const Tensor& value) {
  ++assignment_count;
  Assign op;
  op.variable = std::move(variable);
  op.version = version;
  return apply_one(std::move(op), {value});
}

std::uint64_t assignments_made() { return assignment_count; }

bool is_assignment(const Node& node) { return node.op_as<Assign>() != nullptr; }

std::optional<double> scalar_constant(const Tensor& x) {
  const auto* fixed = Node::of(x).op_as<Constant>();
  return fixed != nullptr && x.rank() == 0 ? std::optional(fixed->value.at(0)) : std::nullopt;
}

bool treats_rows_alike(const Node& node) {
  if (const auto* count = node.op_as<ElementCount>()) return !batch_axis(count->counted.shape);
  const std::int64_t batch_axes = most_batch_axes(node);
  if (batch_axes == 0 || node.op->kind() == OpKind::leaf) return true;
  return batch_axes == 1 && !node.inputs.empty() && !node.op->depends_on_batch() &&
         node.op->batch_rule(node) == BatchRule::rowwise;
}

Tensor identity(const Tensor& x) { return apply_one(Identity(), {x}); }

Tensor fence(const Tensor& x, const Tensor& after) {
  return apply_one(Fence(), after ? Tensors{x, after} : Tensors{x});
}

}  // namespace detail::inline libcore

Tensor constant(Array value) {
  detail::Constant op;
  op.value = std::move(value);
  return detail::apply_one(std::move(op), {});
}

Tensor constant(double value, DType dtype) {
  Array scalar(dtype, {});
  scalar.set(0, value);
  if (!is_floating(dtype) && scalar.at(0) != value) detail::reject(dtype, " cannot hold the number ", value);
  return constant(std::move(scalar));
}

Tensor full(const Shape& shape, double value, DType dtype) {
  return broadcast_to(constant(value, dtype), shape);
}

Tensor element_count(const Shape& shape, DType dtype) {
  detail::ElementCount op;
  op.counted = {dtype, shape};
  return detail::apply_one(std::move(op), {});
}

Tensor stop_gradient(const Tensor& x) { return detail::apply_one(detail::StopGradient(), {x}); }

}  // namespace lockstep
