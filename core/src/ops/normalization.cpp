// The two halves of batch norm and similar layers. A collective can go between them, in both passes.

#include "lockstep/detail/ops/patterns.h"
#include "ops/reduction_kernel.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

struct MomentsOp final : ReductionOf<MomentsOp> {
  static constexpr std::string_view kName = "moments";
  Combiner combiner() const override { return Combiner::moments; }

  Types infer(const Types& inputs) const override {
    require_floating(inputs[0]);
    const TensorType result{widened(inputs[0].dtype), Reduction::infer(inputs).front().shape};
    return {result, result};
  }

  // dx = (x - mean) * 2 dvariance / n + dmean / n
  Tensors gradient(const Backward& b) const override {
    const Tensor count = reduced_count(b.x(), axes);
    const Tensor slope = aligned(b.cotangents[1] * 2 / count, b.x());
    const Tensor offset = aligned(b.cotangents[0] / count, b.x());
    return {normalize(b.x(), aligned(b.y(), b.x()), slope, offset)};
  }

  void evaluate(const KernelArgs& args) const override {
    const View& x = args.inputs[0];
    const ReductionGroups groups(x.dims, axes);
    const auto count = static_cast<double>(std::max<std::int64_t>(groups.group_size(), 1));
    for (std::int64_t group = 0, size = args.outputs[0].size(); group < size; ++group) {
      double total = 0;
      groups.for_each(group, [&](std::int64_t at) { total += x.get(at); });
      const double mean = total / count;
      double spread = 0;
      groups.for_each(group, [&](std::int64_t at) { spread += (x.get(at) - mean) * (x.get(at) - mean); });
      args.outputs[0].set(group, mean);
      args.outputs[1].set(group, spread / count);
    }
  }
};

struct Normalize final : OpOf<Normalize, FusedLikeInput> {
  static constexpr std::string_view kName = "normalize";

  Types infer(const Types& inputs) const override {
    Types computed = inputs;
    computed.front().dtype = widened(inputs.front().dtype);
    FusedLikeInput::infer(computed);
    return {inputs.front()};
  }

  Tensors expand(const Tensors& x) const override {
    return {cast((cast(x[0], x[1].dtype()) - x[1]) * x[2] + x[3], x[0].dtype())};
  }

  Tensors gradient(const Backward& b) const override {
    const Tensor& mean = b.x(1);
    const Tensor& scale = b.x(2);
    const Tensor dy = cast(b.dy(), scale.dtype());
    const Tensor zero = constant(0, scale.dtype());
    const Tensor dx = is_half(b.x().dtype()) ? normalize(b.dy(), zero, scale, zero) : dy * scale;
    const Tensor& offset = b.x(3);
    const Tensor dscale = sum_to(dy * (cast(b.x(), scale.dtype()) - mean), scale);
    if (mean.shape() != scale.shape() || broadcast_shapes(offset.shape(), scale.shape()) != scale.shape())
      return {dx, -sum_to(dy * scale, mean), dscale, sum_to(dy, offset)};
    // With statistics of one shape, one more sum over x serves both the mean and the offset.
    const Tensor total = sum_to(dy, scale);
    return {dx, -(total * scale), dscale, sum_to(total, offset)};
  }
};

}  // namespace

void register_normalization(OpRegistry& registry) { registry.add<MomentsOp, Normalize>(); }

bool is_normalized(const Tensor& x) { return Node::of(x).op_as<Normalize>() != nullptr; }

}  // namespace detail::inline libcore

Moments moments(const Tensor& x, const Axes& axes, bool keep_dims) {
  const Tensors results = detail::MomentsOp::of(x, axes, keep_dims);
  return {results[0], results[1]};
}

Tensor normalize(const Tensor& x, const Tensor& mean, const Tensor& scale, const Tensor& offset) {
  return detail::apply_one(detail::Normalize(), {x, mean, scale, offset});
}

}  // namespace lockstep
