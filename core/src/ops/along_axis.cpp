#include "lockstep/detail/ops/along_axis.h"

#include <algorithm>

#include "lockstep/detail/ops/patterns.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// The base of the two ops. Their ids are int64. On each side of the axis, the ids have either the
/// dimensions of the values, or only ones: then all lines share them, and the kernel moves whole rows.
struct ByIds : Op {
  std::int64_t axis = 0;

 protected:
  void require_ids(const TensorType& ids, const Shape& values) const {
    const auto fits = [&](std::int64_t begin, std::int64_t end) {
      const std::span own(ids.shape.begin() + begin, ids.shape.begin() + end);
      return std::equal(own.begin(), own.end(), values.begin() + begin) ||
             std::ranges::count(own, Dim(1)) == end - begin;
    };
    if (ids.dtype != DType::int64 || ids.shape.size() != values.size() || axis < 0 ||
        axis >= std::ssize(values) || !fits(0, axis) || !fits(axis + 1, std::ssize(values)))
      reject("the ids ", ids, " do not go with ", values, " along axis ", axis);
  }

  /// Calls `visit(in_whole, in_part, count)` for each run of elements that an id links. `part` has the
  /// length of the ids along the axis, and `whole` is what they point into.
  void for_each_run(const View& whole, const View& ids, const View& part, const auto& visit) const {
    const auto [outer, length, inner] = split_around(whole.dims, axis);
    const auto [id_outer, count, id_inner] = split_around(ids.dims, axis);
    const std::int64_t run = id_inner == 1 ? inner : 1;
    for (std::int64_t line = 0; line < outer && part.size() > 0; ++line) {
      const std::int64_t* id = ids.as<std::int64_t>() + (id_outer == 1 ? 0 : line * count * id_inner);
      for (std::int64_t at = 0; at < count; ++at) {
        for (std::int64_t cell = 0; cell < id_inner; ++cell, ++id) {
          if (*id < 0 || *id >= length) reject("found the position ", *id, " for an axis of ", length);
          visit((line * length + *id) * inner + cell, (line * count + at) * inner + cell, run);
        }
      }
    }
  }
};

Tensor taken(const Tensor& x, const Tensor& ids, std::int64_t axis);

/// Inputs: ids, updates. Adds the updates into zeros, or keeps the largest of them and zero.
struct ScatterAlong final : OpOf<ScatterAlong, ByIds> {
  static constexpr std::string_view kName = "scatter_along_axis";
  Dim length;
  bool largest = false;
  static void fields(auto& op, const auto& visit) {
    visit("axis", op.axis);
    visit("length", op.length);
    visit("largest", op.largest);
  }
  static Tensor of(const Tensor& ids, const Tensor& updates, std::int64_t along, Dim size,
                   bool keep_largest) {
    ScatterAlong op;
    op.axis = along;
    op.length = size;
    op.largest = keep_largest;
    return apply_one(op, {ids, updates});
  }

  Types infer(const Types& inputs) const override {
    TensorType result = inputs.at(1);
    require_ids(inputs[0], result.shape);
    if (inputs[0].shape[axis] != result.shape[axis] || (largest && is_floating(result.dtype)))
      reject("the ids ", inputs[0], " do not go with the updates ", result);
    result.shape[axis] = length;
    return {result};
  }
  BatchRule batch_rule(const Node& node) const override {
    return length.batched() ? BatchRule::mixes_rows : rowwise_unless_along_batch(node, axis);
  }
  Tensors gradient(const Backward& b) const override { return {{}, taken(b.dy(), b.x(0), axis)}; }
  double flops(const Node& node) const override { return elements(type_of(node.inputs[1])); }
  void evaluate(const KernelArgs& args) const override {
    const View& out = args.outputs[0];
    with_stored_type(out.dtype, [&]<class T>(T) {
      std::fill_n(out.as<T>(), out.size(), T{});
      const auto combine = [&](const auto& function) {
        for_each_run(out, args.inputs[0], args.inputs[1],
                     [&](std::int64_t to, std::int64_t from, std::int64_t run) {
                       T* const cells = out.as<T>() + to;
                       std::transform(cells, cells + run, args.inputs[1].as<T>() + from, cells, function);
                     });
      };
      largest ? combine([](T a, T b) { return a < b ? b : a; })
              : combine([](T a, T b) { return static_cast<T>(a + b); });
    });
  }
};

/// Inputs: x, ids.
struct TakeAlong final : OpOf<TakeAlong, ByIds> {
  static constexpr std::string_view kName = "take_along_axis";
  static void fields(auto& op, const auto& visit) { visit("axis", op.axis); }

  Types infer(const Types& inputs) const override {
    TensorType result = inputs[0];
    require_ids(inputs.at(1), result.shape);
    result.shape[axis] = inputs[1].shape[axis];
    return {result};
  }
  BatchRule batch_rule(const Node& node) const override { return rowwise_unless_along_batch(node, axis); }
  Tensors gradient(const Backward& b) const override {
    return {ScatterAlong::of(b.x(1), b.dy(), axis, b.x().dim(axis), false)};
  }
  void evaluate(const KernelArgs& args) const override {
    const View& out = args.outputs[0];
    with_stored_type(out.dtype, [&]<class T>(T) {
      for_each_run(args.inputs[0], args.inputs[1], out,
                   [&](std::int64_t from, std::int64_t to, std::int64_t run) {
                     std::copy_n(args.inputs[0].as<T>() + from, run, out.as<T>() + to);
                   });
    });
  }
};

Tensor taken(const Tensor& x, const Tensor& ids, std::int64_t axis) {
  TakeAlong op;
  op.axis = axis;
  return apply_one(op, {x, ids});
}

/// A user's operands in the form that the ops take.
struct Aligned {
  Tensor x, ids;
  std::int64_t axis;

  Aligned(std::string_view op, const Tensor& values, const Tensor& given, std::int64_t along)
      : axis(axis_in(op, values, along)) {
    const auto with_length = [&](Shape shape, Dim length) {
      shape[axis] = length;
      return shape;
    };
    const Shape common = check_operands(op, {values, given}, [&] {
      if (given.rank() != values.rank())
        reject("expected ids with as many axes as ", values.shape(), ", found ", given.shape());
      return broadcast_shapes(with_length(values.shape(), 1), with_length(given.shape(), 1));
    });
    const Dim length = values.dim(axis);
    x = broadcast_to(values, with_length(common, length));
    Shape shape = given.shape();
    for (const auto& [begin, end] : {std::pair(std::int64_t{0}, axis), std::pair(axis + 1, x.rank())}) {
      if (std::count(shape.begin() + begin, shape.begin() + end, Dim(1)) != end - begin)
        std::copy(common.begin() + begin, common.begin() + end, shape.begin() + begin);
    }
    ids =
        broadcast_to(length.batched() ? cast(given, DType::int64) : checked_ids(given, length.size()), shape);
  }

  Tensor updates(const Tensor& given) const {
    Shape shape = x.shape();
    shape[axis] = ids.dim(axis);
    return broadcast_to(given, shape);
  }
};

Tensor vector_along(const Tensor& vector, std::int64_t axis, std::int64_t rank) {
  Shape shape(rank, 1);
  shape[axis] = vector.dim(0);
  return reshape(vector, shape);
}

}  // namespace

void register_along_axis(OpRegistry& registry) { registry.add<TakeAlong, ScatterAlong>(); }

Tensor take(const Tensor& x, const Tensor& positions, std::int64_t axis) {
  return taken(x, vector_along(positions, axis, x.rank()), axis);
}

Tensor positions_within(const Tensor& positions, std::int64_t size, Border border) {
  const auto count = static_cast<double>(size);
  if (border == Border::wrap) return remainder(positions, count);
  if (border == Border::zeros || border == Border::edge || size == 1) return clip(positions, 0, count - 1);
  const bool repeats_edge = border == Border::symmetric;
  const double period = repeats_edge ? 2 * count : 2 * count - 2;
  const Tensor place = remainder(positions, period);
  return minimum(place, (repeats_edge ? period - 1 : period) - place);
}

}  // namespace detail::inline libcore

Tensor take_along_axis(const Tensor& x, const Tensor& ids, std::int64_t axis) {
  const detail::Aligned own("take_along_axis", x, ids, axis);
  return detail::taken(own.x, own.ids, own.axis);
}

Tensor scatter_add(const Tensor& x, const Tensor& ids, const Tensor& updates, std::int64_t axis) {
  const detail::Aligned own("scatter_add", x, ids, axis);
  return own.x + detail::ScatterAlong::of(own.ids, own.updates(updates), own.axis, x.dim(axis), false);
}

// Each position finds the last update that names it, and takes that one. The others get no gradient.
Tensor scatter(const Tensor& x, const Tensor& ids, const Tensor& updates, std::int64_t axis) {
  const detail::Aligned own("scatter", x, ids, axis);
  if (ids.dim(axis) == Dim(0)) return own.x;
  const Tensor numbers = detail::vector_along(arange(ids.dim(axis)) + 1, own.axis, x.rank());
  const Tensor last =
      detail::ScatterAlong::of(own.ids, broadcast_to(numbers, own.ids.shape()), own.axis, x.dim(axis), true);
  return select(equal(last, 0), own.x, detail::taken(own.updates(updates), maximum(last - 1, 0), own.axis));
}

}  // namespace lockstep
