#include "lockstep/detail/ops/pooling.h"

#include <algorithm>
#include <cmath>

#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

template <bool Pools>
struct MaxPoolOpOf final : OpOf<MaxPoolOpOf<Pools>, MaxPoolOp> {
  static constexpr std::string_view kName = Pools ? "max_pool2d" : "max_unpool2d";
  static void fields(auto& op, const auto& visit) { Window::fields(op.window, visit); }
  bool pools() const override { return Pools; }
};

template <bool Pools>
Tensor route(const Window& window, const Tensor& images, const Tensor& values) {
  MaxPoolOpOf<Pools> op;
  op.window = window;
  return apply_one(std::move(op), {images, values});
}

/// For each window along an axis, one over the number of its cells that are not padding.
Tensor cell_shares(const Window& window, int axis, DType dtype) {
  if (window.covered(axis) <= window.image[axis] && window.padding[axis] == 0)
    return constant(1.0 / static_cast<double>(window.kernel[axis]), dtype);
  Array shares(dtype, axis == 0 ? Dims{window.result[0], 1, 1} : Dims{window.result[1], 1});
  for (std::int64_t at = 0; at < shares.size(); ++at) {
    const std::int64_t start = at * window.strides[axis] - window.padding[axis];
    const std::int64_t end = std::min(start + window.kernel[axis], window.image[axis]);
    shares.set(at, 1.0 / static_cast<double>(end - std::max<std::int64_t>(start, 0)));
  }
  return constant(std::move(shares));
}

}  // namespace

void register_pooling(OpRegistry& registry) { registry.add<MaxPoolOpOf<true>, MaxPoolOpOf<false>>(); }

Tensor max_pool(const Tensor& images, const Window& window) { return route<true>(window, images, images); }

Types MaxPoolOp::infer(const Types& inputs) const {
  require_floating(inputs[0]);
  require_same_dtype(inputs);
  const Shape& images = inputs[0].shape;
  const Shape pooled = {images.at(0), window.result.at(0), window.result.at(1), images.at(3)};
  if (inputs[1].shape != (pools() ? images : pooled)) reject(inputs[1].shape, " does not go with ", images);
  return {{inputs[0].dtype, pools() ? pooled : images}};
}

Tensors MaxPoolOp::gradient(const Backward& b) const {
  return {{}, pools() ? route<false>(window, b.x(0), b.dy()) : route<true>(window, b.x(0), b.dy())};
}

void MaxPoolOp::evaluate(const KernelArgs& args) const {
  const View& images = args.inputs[0];
  const View& values = args.inputs[1];
  const View& out = args.outputs[0];
  const std::int64_t channels = images.dims[3];
  std::fill_n(out.data, out.bytes(), std::byte{0});
  for (std::int64_t at = 0, count = (pools() ? out : values).size(); at < count; ++at) {
    std::int64_t peak = -1;
    window.for_each_tap_of(at / channels, [&](std::int64_t pixel, std::int64_t /*tap*/) {
      const std::int64_t cell = pixel * channels + at % channels;
      if (peak < 0 || images.get(cell) > images.get(peak) || std::isnan(images.get(cell))) peak = cell;
    });
    if (pools()) {
      out.set(at, values.get(peak));
    } else {
      out.set(peak, out.get(peak) + values.get(at));
    }
  }
}

}  // namespace detail::inline libcore

Tensor max_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding) {
  const detail::Window window = detail::check_operands(
      "max_pool2d", {x}, [&] { return detail::Window::over(x.shape(), size, {strides, padding}); });
  return detail::max_pool(x, window);
}

// A window's sum is a convolution of each channel with ones.
Tensor average_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding) {
  const detail::Window window = detail::check_operands(
      "average_pool2d", {x}, [&] { return detail::Window::over(x.shape(), size, {strides, padding}); });
  const Tensor ones = full({size.height, size.width, 1, x.dim(3)}, 1, x.dtype());
  const Tensor sums = conv2d(x, ones, {.strides = strides, .padding = padding, .groups = x.dim(3).size()});
  return sums * (detail::cell_shares(window, 0, x.dtype()) * detail::cell_shares(window, 1, x.dtype()));
}

}  // namespace lockstep
