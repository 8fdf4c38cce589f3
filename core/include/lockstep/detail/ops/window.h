#pragma once

#include <cstdint>

#include "lockstep/ops.h"

namespace lockstep::detail::inline libcore {

/// The geometry of a convolution or a pooling. Each field holds a height and a width.
struct Window {
  Dims image, kernel, result;
  Dims strides, dilations;
  Dims padding;  ///< above and to the left; what lies below and to the right follows from `result`

  static void fields(auto& window, const auto& visit) {
    visit("image", window.image);
    visit("kernel", window.kernel);
    visit("result", window.result);
    visit("strides", window.strides);
    visit("dilations", window.dilations);
    visit("padding", window.padding);
  }

  /// The window for input images of this shape.
  static Window over(const Shape& images, Size2d size, const ConvOptions& options);
  /// The window for results of this shape, as a transposed convolution needs.
  static Window for_results(const Shape& results, Size2d size, const ConvOptions& options);

  /// The dilated kernel size: the number of cells from the first tap to the last.
  std::int64_t reach(int axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  /// The number of cells from the first tap of the first window to the last tap of the last window.
  std::int64_t covered(int axis) const { return (result[axis] - 1) * strides[axis] + reach(axis); }

  /// Calls `visit` with the image pixel and the tap, for each tap of one result pixel that is not on padding.
  /// Pixels are numbered over a whole batch.
  void for_each_tap_of(std::int64_t pixel, const auto& visit) const {
    const std::int64_t pixels = result[0] * result[1];
    const std::int64_t top = pixel % pixels / result[1] * strides[0] - padding[0];
    const std::int64_t left = pixel % result[1] * strides[1] - padding[1];
    const std::int64_t first_row = pixel / pixels * image[0];
    for (std::int64_t row = 0; row < kernel[0]; ++row) {
      const std::int64_t y = top + row * dilations[0];
      if (y < 0 || y >= image[0]) continue;
      for (std::int64_t column = 0; column < kernel[1]; ++column) {
        const std::int64_t x = left + column * dilations[1];
        if (x >= 0 && x < image[1]) visit((first_row + y) * image[1] + x, row * kernel[1] + column);
      }
    }
  }

  /// Calls `visit(image pixel, tap, result pixel)` for each tap of each result pixel of `rows` images.
  void for_each_tap(std::int64_t rows, const auto& visit) const {
    for (std::int64_t pixel = 0; pixel < rows * result[0] * result[1]; ++pixel)
      for_each_tap_of(pixel, [&](std::int64_t from, std::int64_t tap) { visit(from, tap, pixel); });
  }
};

}  // namespace lockstep::detail::inline libcore
