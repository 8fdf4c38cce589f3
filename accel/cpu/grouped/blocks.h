// The vector code of depthwise and grouped convolutions. It works on copies of some rows in which each block
// of 16 channels lies by itself, as [block, row, column, 16], in float32 and with its padding.
#pragma once

#include <array>
#include <span>

#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libaccel::cpu {

inline constexpr std::int64_t kBlockLanes = 16;

/// The pixels to copy from one image of a tensor. Those outside the image become zeros.
struct Excerpt {
  std::int64_t image, first_row, rows, first_column, columns;
  /// If not 0, each float holds the bfloat16 of its pixel, and that of the one this many columns on.
  std::int64_t partner = 0;
};
/// `tensor` is float32 or bfloat16.
void copy_to_blocks(const View& tensor, const Excerpt& excerpt, float* blocks, std::int64_t block_step);

/// Offsets in floats: where a pixel's window starts in a block, and where its result goes.
struct PixelPlace {
  std::int32_t window, result;
};
struct TapPlace {
  std::int64_t offset;  ///< from the start of the window
  std::int64_t index;   ///< in the kernel
};

/// The windows of some pixels. Each group of `written` channels reads a group of `read` channels.
struct BlockWindows {
  const float* blocks;
  std::int64_t block_step, read, written, written_channels;
  std::span<const PixelPlace> pixels;
  std::span<const TapPlace> taps;
  bool of_pairs;  ///< whether each float of both factors holds two bfloat16 terms
  /// Memory that the next task uses, to prefetch during this one.
  std::array<std::span<const std::byte>, 2> upcoming = {};
};

/// `weights` are [block, tap, read, 16]. A pixel's result has its channels side by side, in whole blocks.
void convolve_blocks(const BlockWindows& windows, const float* weights, std::int64_t kernel_taps,
                     float* results);
/// Adds to `kernel`, [tap, read, written_channels], the products with the pixels' cotangents, which are
/// blocks.
void add_kernel_gradient(const BlockWindows& windows, const float* cotangents, std::int64_t cotangent_step,
                         float* kernel);

}  // namespace lockstep::detail::inline libaccel::cpu
