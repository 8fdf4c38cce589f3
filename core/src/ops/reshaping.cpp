// Ops that keep every element and change its index.

#include <algorithm>
#include <cstring>

#include "lockstep/detail/ops/transpose.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// factor · B^power
struct Volume {
  std::int64_t factor = 1, power = 0;
  bool operator==(const Volume&) const = default;
};

Volume volume(std::span<const Dim> dims) {
  Volume result;
  for (const Dim dim : dims) {
    if (__builtin_mul_overflow(result.factor, dim.factor(), &result.factor)) reject("the shape is too large");
    if (dim.batched()) ++result.power;
  }
  return result;
}

void copy_strided(const View& from, const Strides& strides, const View& to) {
  const std::size_t width = size_of(to.dtype);
  for (std::int64_t index = 0, count = to.size(); index < count; ++index) {
    std::memcpy(to.data + index * width, from.data + strided_offset(index, to.dims, strides) * width, width);
  }
}

struct Reshape final : OpOf<Reshape> {
  static constexpr std::string_view kName = "reshape";
  Shape shape;
  static void fields(auto& op, const auto& visit) { visit("shape", op.shape); }

  OpKind kind() const override { return OpKind::view; }
  bool is_linear() const override { return true; }
  Types infer(const Types& inputs) const override {
    const Volume from = volume(inputs[0].shape);
    const Volume to = volume(shape);
    if (from != to && (from.factor != 0 || to.factor != 0)) {
      reject("cannot reshape ", inputs[0].shape, " to ", shape);
    }
    return {{inputs[0].dtype, shape}};
  }
  Tensors gradient(const Backward& b) const override { return {reshape(b.dy(), b.x().shape())}; }

  // The op is row-wise if the dimensions before the batch axis keep their product.
  BatchRule batch_rule(const Node& node) const override {
    const auto outside = [](const Shape& dims) {
      return volume(std::span(dims).first(batch_axis(dims).value_or(0)));
    };
    return outside(node.inputs[0].shape()) == outside(shape) ? BatchRule::rowwise : BatchRule::mixes_rows;
  }
};

struct Broadcast final : OpOf<Broadcast, Rowwise> {
  static constexpr std::string_view kName = "broadcast";
  Shape shape;
  static void fields(auto& op, const auto& visit) { visit("shape", op.shape); }

  std::optional<Primitive> primitive() const override { return Primitive::copy; }
  Types infer(const Types& inputs) const override {
    if (broadcast_shapes(inputs[0].shape, shape) != shape) {
      reject("cannot broadcast ", inputs[0].shape, " to ", shape);
    }
    return {{inputs[0].dtype, shape}};
  }
  Tensors gradient(const Backward& b) const override { return {sum_to(b.dy(), b.x())}; }
  void evaluate(const KernelArgs& args) const override {
    copy_strided(args.inputs[0], broadcast_strides(args.inputs[0].dims, shape.size()), args.outputs[0]);
  }
};

}  // namespace

void register_reshaping(OpRegistry& registry) { registry.add<Reshape, Transpose, Broadcast>(); }

Types Transpose::infer(const Types& inputs) const {
  const Shape& from = inputs[0].shape;
  if (!std::ranges::is_permutation(order, first_axes(std::ssize(from)))) {
    reject(order, " is no order of the axes of ", from);
  }
  Shape shape;
  for (const std::int64_t axis : order) shape.push_back(from[axis]);
  return {{inputs[0].dtype, shape}};
}

Tensors Transpose::gradient(const Backward& b) const {
  Axes inverse(order.size());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return {transpose(b.dy(), inverse)};
}

Strides Transpose::input_strides(std::span<const std::int64_t> input_dims) const {
  const Strides original = broadcast_strides(input_dims, order.size());
  Strides strides{};
  for (std::size_t axis = 0; axis < order.size(); ++axis) strides[axis] = original[order[axis]];
  return strides;
}

void Transpose::evaluate(const KernelArgs& args) const {
  copy_strided(args.inputs[0], input_strides(args.inputs[0].dims), args.outputs[0]);
}

}  // namespace detail::inline libcore

Tensor reshape(const Tensor& x, Shape shape) {
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    const detail::Volume whole = detail::volume(x.shape());
    const detail::Volume given = detail::volume(shape);  // negated by the -1
    if (given.factor >= 0 || whole.factor % given.factor != 0) {
      detail::reject_operands("reshape", {x}, "cannot reshape ", x.shape(), " to ", shape);
    }
    const std::int64_t rest = whole.factor / -given.factor;
    *open = whole.power > given.power ? Dim::batch(rest) : Dim(rest);
  }
  if (shape == x.shape()) return x;
  detail::Reshape op;
  op.shape = std::move(shape);
  return detail::apply_one(std::move(op), {x});
}

Tensor expand_dims(const Tensor& x, std::int64_t axis) {
  Shape shape = x.shape();
  shape.emplace_back(1);
  axis = detail::check_operands("expand_dims", {x}, [&] { return detail::resolve_axis(axis, shape); });
  std::rotate(shape.begin() + axis, shape.end() - 1, shape.end());
  return reshape(x, std::move(shape));
}

Tensor transpose(const Tensor& x, Axes order) {
  for (std::int64_t& axis : order) axis = detail::axis_in("transpose", x, axis);
  if (order == detail::first_axes(x.rank())) return x;
  detail::Transpose op;
  op.order = std::move(order);
  return detail::apply_one(std::move(op), {x});
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  detail::Broadcast op;
  op.shape = shape;
  return detail::apply_one(std::move(op), {x});
}

}  // namespace lockstep
