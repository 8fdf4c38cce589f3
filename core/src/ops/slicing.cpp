// Ops that move blocks along one axis. Each op lists its moves once. The list drives its kernel and, along
// the batch axis, the exchange between ranks.

#include "ops/slicing.h"

#include <algorithm>

#include "lockstep/detail/ops/along_axis.h"
#include "lockstep/detail/ops/patterns.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

using MoveVisitor = std::function<void(const RowMove&)>;
/// The length of an input along the axis.
using Lengths = std::function<std::int64_t(std::size_t input)>;

struct BlockMover : Op {
  std::int64_t axis = 0;

  virtual void for_each_move(std::size_t inputs, const Lengths& length, const MoveVisitor& visit) const = 0;

  bool copies_elements() const override { return true; }
  BatchRule batch_rule(const Node& node) const override {
    const bool to_batch = node.types[0].shape[axis].batched();
    const bool from_batch = node.inputs[0].dim(axis).batched();
    if (to_batch != from_batch) return BatchRule::mixes_rows;
    return to_batch ? BatchRule::moves_rows : BatchRule::rowwise;
  }

  std::vector<RowMove> row_moves(const Node& node, std::int64_t batch) const override {
    std::vector<RowMove> moves;
    const OpPtr bound = bind({batch});
    static_cast<const BlockMover&>(*bound).for_each_move(
        node.inputs.size(), [&](std::size_t input) { return node.inputs[input].dim(axis).at_batch(batch); },
        [&](const RowMove& move) { moves.push_back(move); });
    return moves;
  }

  void evaluate(const KernelArgs& args) const override {
    for_each_move(
        args.inputs.size(), [&](std::size_t input) { return args.inputs[input].dims[axis]; },
        [&](const RowMove& move) { copy_block(move, args.inputs[move.input], args.outputs[0]); });
  }

 protected:
  TensorType with_length(TensorType type, Dim length) const {
    type.shape[resolve_axis(axis, type.shape)] = length;
    return type;
  }

  /// A fixed range of the batch axis is checked once B is bound.
  static void require_within(Dim start, Dim size, Dim length) {
    if (start.factor() < 0 || size.factor() < 0) reject("expected a start and a size of 0 or more");
    const bool mixed = start.factor() != 0 && size.factor() != 0 && start.batched() != size.batched();
    const bool batched = start.batched() || size.batched();
    const bool beyond =
        batched == length.batched() ? !mixed && start.factor() + size.factor() > length.factor() : batched;
    if (beyond) reject("a size of ", size, " from ", start, " does not fit in an axis of ", length);
  }

 private:
  void copy_block(const RowMove& move, const View& in, const View& out) const {
    const auto [outer, length, inner] = split_around(out.dims, axis);
    const auto row = static_cast<std::int64_t>(inner * size_of(out.dtype));
    for (std::int64_t at = 0; at < outer; ++at) {
      std::copy_n(in.data + (at * in.dims[axis] + move.from) * row, move.count * row,
                  out.data + (at * length + move.to) * row);
    }
  }
};

struct Concat final : OpOf<Concat, BlockMover> {
  static constexpr std::string_view kName = "concat";
  static void fields(auto& op, const auto& visit) { visit("axis", op.axis); }

  Types infer(const Types& inputs) const override {
    require_same_dtype(inputs);
    const bool batched = inputs[0].shape[axis].batched();
    std::int64_t total = 0;
    for (const TensorType& part : inputs) {
      if (part.shape.size() != inputs[0].shape.size() || with_length(part, 0) != with_length(inputs[0], 0) ||
          part.shape[axis].batched() != batched) {
        reject("cannot join ", inputs[0].shape, " and ", part.shape, " along axis ", axis);
      }
      total += part.shape[axis].factor();
    }
    return {with_length(inputs[0], batched ? Dim::batch(total) : Dim(total))};
  }
  void for_each_move(std::size_t inputs, const Lengths& length, const MoveVisitor& visit) const override {
    std::int64_t to = 0;
    for (std::size_t input = 0; input < inputs; to += length(input++)) {
      visit({static_cast<std::int64_t>(input), 0, to, length(input)});
    }
  }
  Tensors gradient(const Backward& b) const override {
    Tensors results;
    std::int64_t start = 0;
    for (const Tensor& part : b.inputs) {
      const Dim size = part.dim(axis);
      results.push_back(slice(b.dy(), axis, size.batched() ? Dim::batch(start) : Dim(start), size));
      start += size.factor();
    }
    return results;
  }
};

template <class Self>
struct Range : OpOf<Self, BlockMover> {
  Dim start, length;  ///< `length` is the result's
  static void fields(auto& op, const auto& visit) {
    visit("axis", op.axis);
    visit("start", op.start);
    visit("length", op.length);
  }
  static Tensor of(const Tensor& x, std::int64_t along, Dim from, Dim result_length) {
    Self op;
    op.axis = axis_in(Self::kName, x, along);
    op.start = from;
    op.length = result_length;
    return apply_one(op, {x});
  }
};

/// Places the input at `start` in a tensor of zeros.
struct Pad final : Range<Pad> {
  static constexpr std::string_view kName = "pad";
  Types infer(const Types& inputs) const override {
    require_within(start, inputs[0].shape.at(axis), length);
    return {with_length(inputs[0], length)};
  }
  void for_each_move(std::size_t /*inputs*/, const Lengths& size, const MoveVisitor& visit) const override {
    require_within(start, size(0), length);
    visit({0, 0, start.size(), size(0)});
  }
  void evaluate(const KernelArgs& args) const override {
    std::fill_n(args.outputs[0].data, args.outputs[0].bytes(), std::byte{0});
    Range::evaluate(args);
  }
  Tensors gradient(const Backward& b) const override { return {slice(b.dy(), axis, start, b.x().dim(axis))}; }
};

struct Slice final : Range<Slice> {
  static constexpr std::string_view kName = "slice";
  Types infer(const Types& inputs) const override {
    require_within(start, length, inputs[0].shape.at(axis));
    return {with_length(inputs[0], length)};
  }
  void for_each_move(std::size_t /*inputs*/, const Lengths& size, const MoveVisitor& visit) const override {
    require_within(start, length, size(0));
    visit({0, start.size(), 0, length.size()});
  }
  Tensors gradient(const Backward& b) const override {
    return {Pad::of(b.dy(), axis, start, b.x().dim(axis))};
  }
};

struct Roll final : OpOf<Roll, BlockMover> {
  static constexpr std::string_view kName = "roll";
  std::int64_t shift = 0;
  static void fields(auto& op, const auto& visit) {
    visit("axis", op.axis);
    visit("shift", op.shift);
  }

  Types infer(const Types& inputs) const override { return {inputs[0]}; }
  void for_each_move(std::size_t /*inputs*/, const Lengths& length, const MoveVisitor& visit) const override {
    const std::int64_t count = length(0);
    if (count == 0) return;
    const std::int64_t wrapped = (shift % count + count) % count;
    visit({0, count - wrapped, 0, wrapped});
    visit({0, 0, wrapped, count - wrapped});
  }
  Tensors gradient(const Backward& b) const override { return {roll(b.dy(), -shift, axis)}; }
};

struct Flip final : OpOf<Flip, BlockMover> {
  static constexpr std::string_view kName = "flip";
  static void fields(auto& op, const auto& visit) { visit("axis", op.axis); }

  Types infer(const Types& inputs) const override { return {inputs[0]}; }
  void for_each_move(std::size_t /*inputs*/, const Lengths& length, const MoveVisitor& visit) const override {
    for (std::int64_t at = 0, count = length(0); at < count; ++at) visit({0, count - 1 - at, at, 1});
  }
  Tensors gradient(const Backward& b) const override { return {flip(b.dy(), axis)}; }
};

}  // namespace

void register_slicing(OpRegistry& registry) { registry.add<Concat, Slice, Pad, Roll, Flip>(); }

std::optional<Padded> as_padded(const Tensor& x) {
  const Node& node = Node::of(x);
  const auto* op = node.op_as<Pad>();
  if (op == nullptr || batch_axis(x.shape()) == op->axis) return std::nullopt;
  const std::int64_t before = op->start.size();
  return Padded{node.inputs[0], op->axis, before,
                op->length.size() - before - node.inputs[0].dim(op->axis).size()};
}

Tensor concat_adjacent_pads(const Tensor& a, const Tensor& b) {
  const std::optional<Padded> first = as_padded(a);
  const std::optional<Padded> second = as_padded(b);
  if (!first || !second || first->axis != second->axis || a.shape() != b.shape()) return {};
  if (second->before < first->before) return concat_adjacent_pads(b, a);
  const std::int64_t axis = first->axis;
  if (first->before + first->x.dim(axis).size() != second->before) return {};
  const auto parts_of = [&](const Tensor& x) {
    const auto* whole = Node::of(x).op_as<Concat>();
    return whole && whole->axis == axis ? Node::of(x).inputs : Tensors{x};
  };
  return pad(concat(joined({parts_of(first->x), parts_of(second->x)}), axis), axis, first->before,
             second->after);
}

}  // namespace detail::inline libcore

Tensor concat(const Tensors& parts, std::int64_t axis) {
  if (parts.empty()) detail::reject("concat: expected at least one tensor");
  detail::Concat op;
  op.axis = detail::axis_in("concat", parts.front(), axis);
  return parts.size() == 1 ? parts.front() : detail::apply_one(op, parts);
}

Tensor slice(const Tensor& x, std::int64_t axis, Dim start, Dim size) {
  return start == Dim(0) && size == x.dim(axis) ? x : detail::Slice::of(x, axis, start, size);
}

Tensor pad(const Tensor& x, std::int64_t axis, std::int64_t before, std::int64_t after, Border border) {
  if (before < 0 || after < 0)
    detail::reject("pad: expected amounts of 0 or more, found ", Dims{before, after});
  if (before + after == 0) return x;
  axis = detail::axis_in("pad", x, axis);
  if (x.dim(axis).batched() || (border != Border::zeros && x.dim(axis) == Dim(0)))
    detail::reject_operands("pad", {x}, "cannot pad axis ", axis, " of ", x.shape());
  const std::int64_t size = x.dim(axis).size();
  if (border == Border::zeros) return detail::Pad::of(x, axis, before, before + size + after);
  const Tensor positions = arange(static_cast<double>(-before), static_cast<double>(size + after));
  return detail::take(x, detail::positions_within(positions, size, border), axis);
}

Tensor flip(const Tensor& x, std::int64_t axis) {
  detail::Flip op;
  op.axis = detail::axis_in("flip", x, axis);
  const detail::Node& source = detail::Node::of(x);
  const auto* earlier = source.op_as<detail::Flip>();
  return earlier && earlier->axis == op.axis ? source.inputs[0] : detail::apply_one(op, {x});
}

Tensor roll(const Tensor& x, std::int64_t shift, std::int64_t axis) {
  detail::Roll op;
  op.axis = detail::axis_in("roll", x, axis);
  op.shift = shift;
  return detail::apply_one(op, {x});
}

}  // namespace lockstep
