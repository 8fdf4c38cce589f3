#include <algorithm>
#include <numeric>

#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// The positions of the first `count` elements in sorted order.
struct ArgSort final : OpOf<ArgSort> {
  static constexpr std::string_view kName = "argsort";
  std::int64_t axis = 0;
  Dim count;
  bool descending = false;
  static void fields(auto& op, const auto& visit) {
    visit("axis", op.axis);
    visit("count", op.count);
    visit("descending", op.descending);
  }
  static Tensor of(const Tensor& x, std::int64_t along, Dim first, bool largest_first) {
    ArgSort op;
    op.axis = along;
    op.count = first;
    op.descending = largest_first;
    return apply_one(op, {x});
  }

  Types infer(const Types& inputs) const override {
    Shape shape = inputs[0].shape;
    const Dim length = std::exchange(shape[resolve_axis(axis, shape)], count);
    if (axis < 0 || count.factor() < 0 ||
        (count.batched() == length.batched() && count.factor() > length.factor()))
      reject("top_k cannot take ", count, " along axis ", axis, " of ", inputs[0].shape,
             "; along the batch, the last batch of an epoch needs that many rows too, so choose another "
             "batch size");
    return {{DType::int64, shape}};
  }
  BatchRule batch_rule(const Node& node) const override { return rowwise_unless_along_batch(node, axis); }
  void evaluate(const KernelArgs& args) const override {
    is_floating(args.inputs[0].dtype) ? order<double>(args) : order<std::int64_t>(args);
  }

 private:
  template <class T>
  void order(const KernelArgs& args) const {
    const auto [outer, length, inner] = split_around(args.inputs[0].dims, axis);
    std::vector<T> line(length);
    Dims places(length);
    const auto below = [&](std::int64_t a, std::int64_t b) {
      return line[a] < line[b] || (std::isnan(line[b]) && !std::isnan(line[a]));
    };
    const auto precedes = [&](std::int64_t a, std::int64_t b) {
      return below(a, b) ? !descending : below(b, a) ? descending : a < b;
    };
    for (std::int64_t index = 0; index < outer * inner; ++index) {
      const std::int64_t block = index / inner, cell = index % inner;
      for (std::int64_t at = 0; at < length; ++at)
        line[at] = args.inputs[0].get<T>((block * length + at) * inner + cell);
      std::iota(places.begin(), places.end(), 0);
      const auto end = places.begin() + count.size();
      end == places.end() ? std::sort(places.begin(), end, precedes)
                          : std::partial_sort(places.begin(), end, places.end(), precedes);
      for (std::int64_t at = 0; at < count.size(); ++at)
        args.outputs[0].as<std::int64_t>()[(block * count.size() + at) * inner + cell] = places[at];
    }
  }
};

}  // namespace

void register_sorting(OpRegistry& registry) { registry.add<ArgSort>(); }

}  // namespace detail::inline libcore

Tensor argsort(const Tensor& x, std::int64_t axis, bool descending) {
  const std::int64_t own = detail::axis_in("sort", x, axis);
  return detail::ArgSort::of(x, own, x.dim(own), descending);
}

Tensor sort(const Tensor& x, std::int64_t axis, bool descending) {
  return take_along_axis(x, argsort(x, axis, descending), axis);
}

TopK top_k(const Tensor& x, std::int64_t k, std::int64_t axis) {
  const std::int64_t own = detail::axis_in("top_k", x, axis);
  if (k < 1 || (!x.dim(own).batched() && k > x.dim(own).size()))
    detail::reject_operands("top_k", {x}, "expected a k from 1 to ", x.dim(own), ", found ", k);
  const Tensor indices = detail::ArgSort::of(x, own, k, true);
  return {take_along_axis(x, indices, own), indices};
}

}  // namespace lockstep
