// 3-D windows, as 2-D ones over the planes of a volume, so that every back end runs them on its fast kernels.

#include "lockstep/detail/ops/window.h"
#include "ops/common.h"

namespace lockstep {
namespace {

void require_volumes(std::string_view op, const Tensor& x) {
  if (x.rank() != 5)
    detail::reject_operands(op, {x}, "expected an input of [batch, depth, height, width, channels], found ",
                            x.shape());
}

/// Applies `function` to the planes as if they were images.
Tensor on_planes(const Tensor& x, const std::function<Tensor(const Tensor&)>& function) {
  const Tensor planes = function(reshape(x, {-1, x.dim(2), x.dim(3), x.dim(4)}));
  return reshape(planes, {x.dim(0), x.dim(1), planes.dim(1), planes.dim(2), planes.dim(3)});
}

Size2d in_plane(Size3d size) { return {size.height, size.width}; }

Tensor pool3d(decltype(max_pool2d) pool, const Tensor& x, Size3d size, Size3d strides, Padding padding) {
  const Tensor flat = on_planes(
      x, [&](const Tensor& planes) { return pool(planes, in_plane(size), in_plane(strides), padding); });
  const Tensor deep =
      pool(reshape(flat, {x.dim(0), x.dim(1), -1, x.dim(4)}), {size.depth, 1}, {strides.depth, 1}, padding);
  return reshape(deep, {x.dim(0), deep.dim(1), flat.dim(2), flat.dim(3), x.dim(4)});
}

}  // namespace

Tensor conv3d(const Tensor& x, const Tensor& kernel, const ConvOptions3d& options) {
  require_volumes("conv3d", x);
  const detail::Window depth = detail::check_operands("conv3d", {x, kernel}, [&] {
    if (kernel.rank() != 5) detail::reject("expected a kernel with 5 axes, found ", kernel.shape());
    return detail::Window::over(
        {x.dim(0), x.dim(1), 1, x.dim(4)}, {kernel.dim(0).size(), 1},
        {{options.strides.depth, 1}, options.padding, {options.dilation_rate.depth, 1}});
  });
  const std::int64_t after = std::max<std::int64_t>(depth.covered(0) - depth.padding[0] - depth.image[0], 0);
  const Tensor padded = pad(x, 1, depth.padding[0], after);
  const ConvOptions plane{in_plane(options.strides), options.padding, in_plane(options.dilation_rate),
                          options.groups};
  Tensor total;
  for (std::int64_t tap = 0; tap < depth.kernel[0]; ++tap) {
    const std::int64_t first = tap * depth.dilations[0];
    const Tensor read = strided_slice(
        padded, 1, {first, first + (depth.result[0] - 1) * depth.strides[0] + 1, depth.strides[0]});
    const Tensor weights = squeeze(slice(kernel, 0, tap, 1), {0});
    const Tensor term = on_planes(read, [&](const Tensor& planes) { return conv2d(planes, weights, plane); });
    total = total ? total + term : term;
  }
  return total;
}

Tensor max_pool3d(const Tensor& x, Size3d size, Size3d strides, Padding padding) {
  require_volumes("max_pool3d", x);
  return pool3d(max_pool2d, x, size, strides, padding);
}

Tensor average_pool3d(const Tensor& x, Size3d size, Size3d strides, Padding padding) {
  require_volumes("average_pool3d", x);
  return pool3d(average_pool2d, x, size, strides, padding);
}

}  // namespace lockstep
