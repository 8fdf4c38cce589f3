#include <algorithm>

#include "lockstep/detail/ops/products.h"
#include "ops/family.h"

namespace lockstep {
namespace detail {
namespace {

using Role = Convolution::Role;

template <Role Computed>
struct ConvolutionOf final : OpOf<ConvolutionOf<Computed>, Convolution> {
  static constexpr std::string_view kName =
      std::array{"conv2d_transpose", "conv2d_kernel_gradient", "conv2d"}[Computed];
  static void fields(auto& op, const auto& visit) {
    visit("image", op.window.image);
    visit("kernel", op.window.kernel);
    visit("result", op.window.result);
    visit("strides", op.window.strides);
    visit("dilations", op.window.dilations);
    visit("padding", op.window.padding);
  }
  Role computes() const override { return Computed; }
};

template <Role Computed>
Tensor convolve(const Window& window, const Tensor& first, const Tensor& second) {
  ConvolutionOf<Computed> op;
  op.window = window;
  return apply_one(std::move(op), {first, second});
}

/// Calls `visit` with the indices of the image pixel, kernel tap and result pixel of every product.
void for_each_tap(const Window& w, std::int64_t rows, const auto& visit) {
  const std::int64_t pixels = w.result[0] * w.result[1];
  for (std::int64_t pixel = 0; pixel < rows * pixels; ++pixel) {
    for (std::int64_t tap = 0; tap < w.kernel[0] * w.kernel[1]; ++tap) {
      const std::int64_t y =
          pixel % pixels / w.result[1] * w.strides[0] + tap / w.kernel[1] * w.dilations[0] - w.padding[0];
      const std::int64_t x =
          pixel % w.result[1] * w.strides[1] + tap % w.kernel[1] * w.dilations[1] - w.padding[1];
      if (y < 0 || y >= w.image[0] || x < 0 || x >= w.image[1]) continue;
      visit((pixel / pixels * w.image[0] + y) * w.image[1] + x, tap, pixel);
    }
  }
}

/// The window without `image`, `result` and `padding`.
Window bare_window(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  if (x.rank() != 4) reject("expected an input of [batch, height, width, channels], found ", x.shape());
  if (kernel.rank() != 4) reject("expected a kernel with 4 axes, found ", kernel.shape());
  Window window{.kernel = {kernel.dim(0).size(), kernel.dim(1).size()},
                .strides = {options.strides.height, options.strides.width},
                .dilations = {options.dilation_rate.height, options.dilation_rate.width}};
  for (const Dims& sizes : {window.kernel, window.strides, window.dilations}) {
    if (std::ranges::min(sizes) < 1) {
      reject("expected a kernel size, strides and dilation rate of 1 or more, found ", sizes);
    }
  }
  return window;
}

std::int64_t reach(const Window& window, int axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

/// As in Keras, an odd cell of `same` padding goes below and to the right.
Window padded(Window window, Padding padding) {
  for (const int axis : {0, 1}) {
    const std::int64_t covered = (window.result[axis] - 1) * window.strides[axis] + reach(window, axis);
    const std::int64_t missing = std::max<std::int64_t>(covered - window.image[axis], 0);
    window.padding.push_back(padding == Padding::same ? missing / 2 : 0);
  }
  return window;
}

}  // namespace

void register_convolutions(OpRegistry& registry) {
  registry.add<ConvolutionOf<Role::result>, ConvolutionOf<Role::image>, ConvolutionOf<Role::kernel>>();
}

Types Convolution::infer(const Types& inputs) const {
  require_floating(inputs[0]);
  require_same_dtype(inputs);
  const auto dim = [&](Role role, int axis) { return pick(role, inputs, inputs[0]).shape.at(axis); };
  const Dim rows = dim(computes() == image ? result : image, 0);
  const Dim in = (computes() == image ? dim(kernel, 2) : dim(image, 3)).size();
  const Dim out = (computes() == result ? dim(kernel, 3) : dim(result, 3)).size();
  const std::array<Shape, 3> shapes = {Shape{rows, window.image.at(0), window.image.at(1), in},
                                       Shape{window.kernel.at(0), window.kernel.at(1), in, out},
                                       Shape{rows, window.result.at(0), window.result.at(1), out}};
  const TensorType output{inputs[0].dtype, shapes[computes()]};
  for (const Role role : {image, kernel, result}) {
    if (pick(role, inputs, output).shape != shapes[role]) {
      reject("the channels of ", inputs[0].shape, " and ", inputs[1].shape, " do not match");
    }
  }
  return {output};
}

Tensors Convolution::gradient(const Backward& b) const {
  const auto operand = [&](Role role) { return pick(role, b.inputs, b.dy()); };
  Tensors results;
  if (computes() != image) results.push_back(convolve<image>(window, operand(kernel), operand(result)));
  if (computes() != kernel) results.push_back(convolve<kernel>(window, operand(image), operand(result)));
  if (computes() != result) results.push_back(convolve<result>(window, operand(image), operand(kernel)));
  return results;
}

BatchRule Convolution::batch_rule(const Node& /*node*/) const {
  return computes() == kernel ? BatchRule::partial_sum : BatchRule::rowwise;
}

void Convolution::evaluate(const KernelArgs& args) const {
  const auto operand = [&](Role role) { return pick(role, args.inputs, args.outputs[0]); };
  const std::int64_t in = operand(kernel).dims[2];
  const std::int64_t out = operand(kernel).dims[3];
  const int first = computes() == image ? kernel : image;
  const int second = computes() == result ? kernel : result;
  std::vector<double> totals(args.outputs[0].size());
  for_each_tap(window, operand(image).dims[0], [&](std::int64_t from, std::int64_t tap, std::int64_t to) {
    for (std::int64_t i = 0; i < in; ++i) {
      for (std::int64_t o = 0; o < out; ++o) {
        const std::array at = {from * in + i, (tap * in + i) * out + o, to * out + o};
        totals[at[computes()]] += args.inputs[0].get(at[first]) * args.inputs[1].get(at[second]);
      }
    }
  });
  for (std::int64_t index = 0; index < std::ssize(totals); ++index) args.outputs[0].set(index, totals[index]);
}

double Convolution::flops(const Node& node) const {
  const Types inputs = types_of(node.inputs);
  const TensorType weights = pick(kernel, inputs, node.types[0]);
  return 2 * elements(pick(result, inputs, node.types[0])) * elements(weights) /
         static_cast<double>(std::max<std::int64_t>(weights.shape[3].size(), 1));
}

}  // namespace detail

Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  detail::Window window = detail::located("conv2d", [&] { return detail::bare_window(x, kernel, options); });
  for (const int axis : {0, 1}) {
    const std::int64_t size = x.dim(axis + 1).size();
    const std::int64_t starts =
        options.padding == Padding::same ? size : size - detail::reach(window, axis) + 1;
    if (starts < 1) detail::reject("conv2d: a window of ", window.kernel, " does not fit in ", x.shape());
    window.image.push_back(size);
    window.result.push_back(detail::ceil_div(starts, window.strides[axis]));
  }
  return detail::convolve<detail::Role::result>(detail::padded(window, options.padding), x, kernel);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  detail::Window window =
      detail::located("conv2d_transpose", [&] { return detail::bare_window(x, kernel, options); });
  for (const int axis : {0, 1}) {
    const std::int64_t size = x.dim(axis + 1).size();
    const std::int64_t overhang =
        std::max<std::int64_t>(detail::reach(window, axis) - window.strides[axis], 0);
    window.result.push_back(size);
    window.image.push_back(size * window.strides[axis] + (options.padding == Padding::same ? 0 : overhang));
  }
  return detail::convolve<detail::Role::image>(detail::padded(window, options.padding), kernel, x);
}

}  // namespace lockstep
