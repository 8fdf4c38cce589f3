#include <cmath>
#include <limits>

#include "ops/reduction_kernel.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

template <class T>
void fold_as(const KernelArgs& args, const Axes& axes, T initial, const auto& combine) {
  const ReductionGroups groups(args.inputs[0].dims, axes);
  for (std::int64_t group = 0, count = args.outputs[0].size(); group < count; ++group) {
    T result = initial;
    groups.for_each(group, [&](std::int64_t at) { result = combine(result, args.inputs[0].get<T>(at)); });
    args.outputs[0].set(group, result);
  }
}

struct Sum final : ReductionOf<Sum> {
  static constexpr std::string_view kName = "sum";
  Combiner combiner() const override { return Combiner::sum; }
  Tensors gradient(const Backward& b) const override {
    return {broadcast_to(aligned(b.dy(), b.x()), b.x().shape())};
  }
  void evaluate(const KernelArgs& args) const override {
    if (is_floating(args.inputs[0].dtype)) {
      fold_as<double>(args, axes, 0, std::plus());
    } else {
      fold_as<std::uint64_t>(args, axes, 0, std::plus());  // wraps around
    }
  }
};

struct Max final : ReductionOf<Max> {
  static constexpr std::string_view kName = "max";
  Combiner combiner() const override { return Combiner::max; }
  Tensors gradient(const Backward& b) const override {
    const Tensor hits = cast(equal(b.x(), aligned(b.y(), b.x())), b.x().dtype());
    return {hits * aligned(b.dy() / sum(hits, axes, keep_dims), b.x())};
  }
  void evaluate(const KernelArgs& args) const override {
    const auto larger = [](auto a, auto b) { return std::isnan(b) ? b : std::max(a, b); };
    if (is_floating(args.inputs[0].dtype)) {
      fold_as(args, axes, -std::numeric_limits<double>::infinity(), larger);
    } else {
      with_type(args.inputs[0].dtype, [&]<class T>(T) {
        fold_as<std::int64_t>(args, axes, convert<std::int64_t>(std::numeric_limits<T>::lowest()), larger);
      });
    }
  }
};

}  // namespace

void register_reductions(OpRegistry& registry) { registry.add<Sum, Max>(); }

Types Reduction::infer(const Types& inputs) const {
  if (inputs[0].dtype == DType::boolean) reject("expected numbers, found ", inputs[0], "; use cast()");
  TensorType result{inputs[0].dtype, {}};
  for (std::int64_t axis = 0; axis < std::ssize(inputs[0].shape); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) {
      result.shape.push_back(inputs[0].shape[axis]);
    } else if (keep_dims) {
      result.shape.emplace_back(1);
    }
  }
  return {result};
}

BatchRule Reduction::batch_rule(const Node& node) const {
  if (batch_axis(node.types[0].shape)) return BatchRule::rowwise;
  switch (combiner()) {
    case Combiner::sum: return BatchRule::partial_sum;
    case Combiner::max: return BatchRule::partial_max;
    case Combiner::moments: break;
  }
  return BatchRule::partial_moments;
}

double Reduction::flops(const Node& node) const {
  return elements(type_of(node.inputs[0])) * (combiner() == Combiner::moments ? 4 : 1);
}

Tensor Reduction::aligned(const Tensor& result, const Tensor& x) const {
  if (keep_dims || axes == first_axes(std::ssize(axes))) return result;
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) shape[axis] = 1;
  return reshape(result, shape);
}

Tensor reduced_count(const Tensor& x, const Axes& axes) {
  Shape reduced;
  for (const std::int64_t axis : axes) reduced.push_back(x.dim(axis));
  return element_count(reduced, widened(x.dtype()));
}

}  // namespace detail::inline libcore

Tensor sum(const Tensor& x) { return sum(x, detail::first_axes(x.rank())); }
Tensor max(const Tensor& x) { return max(x, detail::first_axes(x.rank())); }
Tensor min(const Tensor& x) { return min(x, detail::first_axes(x.rank())); }
Tensor any(const Tensor& x) { return any(x, detail::first_axes(x.rank())); }
Tensor all(const Tensor& x) { return all(x, detail::first_axes(x.rank())); }
Tensor mean(const Tensor& x) { return mean(x, detail::first_axes(x.rank())); }

Tensor sum(const Tensor& x, const Axes& axes, bool keep_dims) {
  if (axes.empty()) return x;
  detail::refuse_bytes("sum", x);
  return detail::Sum::of(x, axes, keep_dims).front();
}

Tensor mean(const Tensor& x, const Axes& axes, bool keep_dims) {
  detail::check_operands("mean", {x}, [&] { detail::require_floating(detail::type_of(x)); });
  if (axes.empty()) return x;
  const Tensor total = sum(cast(x, detail::widened(x.dtype())), axes, keep_dims);
  return cast(total / detail::reduced_count(x, axes), x.dtype());
}

Tensor max(const Tensor& x, const Axes& axes, bool keep_dims) {
  return axes.empty() ? x : detail::Max::of(x, axes, keep_dims).front();
}

Tensor min(const Tensor& x, const Axes& axes, bool keep_dims) {
  return detail::in_reverse_order(max(detail::in_reverse_order(x), axes, keep_dims));
}

Tensor any(const Tensor& x, const Axes& axes, bool keep_dims) {
  return greater(max(cast(cast(x, DType::boolean), DType::float32), axes, keep_dims), 0);
}

Tensor all(const Tensor& x, const Axes& axes, bool keep_dims) {
  return logical_not(any(logical_not(x), axes, keep_dims));
}

}  // namespace lockstep
