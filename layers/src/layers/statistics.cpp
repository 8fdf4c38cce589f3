#include "layers/statistics.h"

#include <algorithm>

#include "lockstep/detail/half.h"

namespace lockstep::detail::inline liblayers {

Tensor normalization_input(const Scope& scope, const Tensor& x) {
  return widened(x.dtype()) == scope.float_type() ? x : cast(x, scope.float_type());
}

Moments masked_moments(const Tensor& x, const Axes& axes, const Tensor& mask) {
  const Tensor wide = cast(x, widened(x.dtype()));
  if (axes.empty()) return {wide, full(x.shape(), 0, wide.dtype())};
  if (!mask) return moments(x, axes, true);
  constexpr double kEpsilon = 1e-7;  // Keras's
  const Tensor kept = aligned_mask(mask, x);
  const Tensor count = sum(broadcast_to(cast(kept, wide.dtype()), x.shape()), axes, true) + kEpsilon;
  const Tensor centre = sum(select(kept, wide, 0), axes, true) / count;
  return {centre, sum(square(select(kept, wide - centre, 0)), axes, true) / count};
}

Moments pooled(const Moments& samples, const std::function<Tensor(const Tensor&)>& average) {
  const Tensor centre = average(samples.mean);
  return {centre, average(samples.variance + square(samples.mean - centre))};
}

Axes axes_but(const Tensor& x, const Axes& left_out) {
  Axes axes = first_axes(x.rank());
  std::erase_if(axes, [&](std::int64_t axis) { return std::ranges::count(left_out, axis) > 0; });
  return axes;
}

void require_positive_epsilon(double epsilon) {
  if (!(epsilon > 0)) reject("expected a positive epsilon, found ", epsilon);
}

Tensor Affine::normalized(const Tensor& x, std::int64_t axis, const Moments& moments, double epsilon) const {
  Shape aligned(x.rank() - axis, 1);
  aligned.front() = x.dim(axis);
  const Tensor scale = reshape(gamma, aligned) / sqrt(moments.variance + epsilon);
  return normalize(x, moments.mean, scale, reshape(beta, aligned));
}

}  // namespace lockstep::detail::inline liblayers
