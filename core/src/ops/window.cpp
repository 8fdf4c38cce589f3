#include "lockstep/detail/ops/window.h"

#include <algorithm>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {
namespace {

/// Keeps every product of a window's sizes far from overflow.
constexpr std::int64_t kLargestSize = 1 << 20;

Dims pair_of(Size2d size) { return {size.height, size.width}; }

Dims height_and_width(const Shape& shape) {
  if (shape.size() != 4) reject("expected an input of [batch, height, width, channels], found ", shape);
  return {shape[1].size(), shape[2].size()};
}

Window unplaced(Size2d size, const ConvOptions& options) {
  Window window{.kernel = pair_of(size),
                .strides = pair_of(options.strides),
                .dilations = pair_of(options.dilation_rate)};
  for (const Dims& sizes : {window.kernel, window.strides, window.dilations}) {
    if (std::ranges::min(sizes) < 1) {
      reject("expected a kernel size, strides and dilation rate of 1 or more, found ", sizes);
    }
    if (std::ranges::max(sizes) > kLargestSize) {
      reject("expected a kernel size, strides and dilation rate of at most ", kLargestSize, ", found ",
             sizes);
    }
  }
  return window;
}

/// As in Keras, an odd cell of `same` padding goes below and to the right.
Window padded(Window window, Padding padding) {
  for (const int axis : {0, 1}) {
    const std::int64_t missing = std::max<std::int64_t>(window.covered(axis) - window.image[axis], 0);
    window.padding.push_back(padding == Padding::causal ? window.reach(axis) - 1
                             : padding == Padding::same ? missing / 2
                                                        : 0);
  }
  return window;
}

/// The image's extent minus one stride for each result pixel but the last.
std::int64_t last_extent(const Window& window, int axis, const ConvOptions& options) {
  const std::int64_t stride = window.strides[axis];
  const std::int64_t reach = window.reach(axis);
  if (!options.output_padding) return options.padding == Padding::valid ? std::max(reach, stride) : stride;
  const std::int64_t extra = pair_of(*options.output_padding)[axis];
  if (extra < 0 || extra >= stride)
    reject("expected an output_padding from 0 to the stride less one, ", stride - 1, ", found ", extra);
  return (options.padding == Padding::valid ? reach : reach % 2) + extra;
}

}  // namespace

Window Window::over(const Shape& images, Size2d size, const ConvOptions& options) {
  Window window = unplaced(size, options);
  window.image = height_and_width(images);
  for (const int axis : {0, 1}) {
    const std::int64_t starts =
        window.image[axis] - (options.padding == Padding::valid ? window.reach(axis) - 1 : 0);
    if (starts < 1) reject("a window of ", window.kernel, " does not fit in ", images);
    window.result.push_back(ceil_div(starts, window.strides[axis]));
  }
  return padded(std::move(window), options.padding);
}

Window Window::for_results(const Shape& results, Size2d size, const ConvOptions& options) {
  if (options.padding == Padding::causal) reject("expected valid or same padding, found causal");
  Window window = unplaced(size, options);
  window.result = height_and_width(results);
  for (const int axis : {0, 1})
    window.image.push_back((window.result[axis] - 1) * window.strides[axis] +
                           last_extent(window, axis, options));
  return padded(std::move(window), options.padding);
}

}  // namespace lockstep::detail::inline libcore
