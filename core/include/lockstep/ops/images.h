// The ops on images, [batch, height, width, channels], and volumes, [batch, depth, height, width, channels].
#pragma once

#include <cstdint>
#include <optional>

#include "lockstep/ops/shapes.h"
#include "lockstep/tensor.h"

namespace lockstep {

/// A height and a width; one number stands for both.
struct Size2d {
  Size2d(std::int64_t both) : height(both), width(both) {}
  Size2d(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {}
  std::int64_t height, width;
};

/// How a convolution pads. `causal` pads only the start, so that no result depends on later positions.
enum class Padding : std::uint8_t { valid, same, causal };

struct ConvOptions {
  Size2d strides = 1;
  Padding padding = Padding::valid;
  Size2d dilation_rate = 1;
  std::int64_t groups = 1;  ///< each group of result channels reads its own group of input channels
  /// For conv2d_transpose: picks the result's size among those that the strides map to the size of x.
  std::optional<Size2d> output_padding = {};
};

/// 2-D convolution. `x` is [batch, height, width, in], and `kernel` is [height, width, in / groups, out].
Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});
/// Transposed convolution of `x` [batch, height, width, in] by `kernel` [height, width, out / groups, in].
Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

// Pooling ignores padding cells.

Tensor max_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding = Padding::valid);
Tensor average_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding = Padding::valid);

/// A depth, a height and a width; one number stands for all.
struct Size3d {
  Size3d(std::int64_t each) : depth(each), height(each), width(each) {}
  Size3d(std::int64_t planes, std::int64_t rows, std::int64_t columns)
      : depth(planes), height(rows), width(columns) {}
  std::int64_t depth, height, width;
};

struct ConvOptions3d {
  Size3d strides = 1;
  Padding padding = Padding::valid;
  Size3d dilation_rate = 1;
  std::int64_t groups = 1;
};

/// 3-D convolution by a `kernel` of [depth, height, width, in / groups, out].
Tensor conv3d(const Tensor& x, const Tensor& kernel, const ConvOptions3d& options = {});
Tensor max_pool3d(const Tensor& x, Size3d size, Size3d strides, Padding padding = Padding::valid);
Tensor average_pool3d(const Tensor& x, Size3d size, Size3d strides, Padding padding = Padding::valid);

enum class Interpolation : std::uint8_t { nearest, bilinear, bicubic };

struct ResizeOptions {
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = false;  ///< whether shrinking averages over all the pixels that a new one covers
};
/// Resizes images, taking pixels to be at their centres, as PyTorch's interpolate() does by default.
Tensor resize(const Tensor& x, Size2d size, const ResizeOptions& options = {});

struct GridSampleOptions {
  Interpolation interpolation = Interpolation::bilinear;  ///< or nearest
  Border border = Border::zeros;
  bool align_corners = false;  ///< whether -1 and 1 are the centres of the outer pixels, or else their edges
};
/// Reads images at the points of `grid`, [batch or 1, height, width, 2]. A point is (x, y), from (-1, -1) at
/// the top left to (1, 1) at the bottom right.
Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options = {});

/// Turns each factor × factor consecutive channels into a block of pixels of one channel, as in PyTorch.
Tensor pixel_shuffle(const Tensor& x, std::int64_t factor);
Tensor pixel_unshuffle(const Tensor& x, std::int64_t factor);

}  // namespace lockstep
