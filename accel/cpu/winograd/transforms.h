// The transforms of Winograd's minimal filtering, F(4×4, 2×2) and F(4×4, 3×3), for one tile at a time.
//
// Tiles of the image, kernel and result all transform into the same grid of points, where convolution is a
// pointwise product. To compute any of the three, transform the other two, multiply them, and apply the
// transpose of the wanted tensor's transform.
#pragma once

#include <array>
#include <cstdint>

#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cpu::winograd {

/// The height and width of a tile of the result.
inline constexpr int kTile = 4;
/// Channels are processed in multiples of this number.
inline constexpr std::int64_t kChannelUnit = 16;

/// The size of a kernel of stride 1. It may be one short of `taps`, and then leaves out the last points.
struct Filter {
  int taps;  ///< 2 or 3
  int height, width;

  /// The side of the grid of points.
  constexpr int side() const { return kTile + taps - 1; }
  /// The number of points along an axis on which the kernel has `size` taps.
  static constexpr int points(int size) { return kTile + size - 1; }
  static constexpr int cells(Convolution::Role role, int size) {
    return role == Convolution::result ? kTile : role == Convolution::kernel ? size : points(size);
  }
};

/// The channels of one tile, as cells in row-major order and as points.
struct Tile {
  static constexpr int kMaxCells = 36;

  std::array<void*, kMaxCells> cells;           ///< of the type that the transform was chosen for
  std::array<const float*, kMaxCells> addends;  ///< added to the cells on the way back
  float* points;                                ///< point (y, x) starts at (y · side + x) · point_step
  std::int64_t point_step;
  std::int64_t channels;
  std::int64_t unit_step = kChannelUnit;  ///< between a point's units of channels, on the way to points
  std::int64_t ahead = 0;                 ///< the bytes from a cell to that of a later tile, to prefetch
};

using Transform = void (*)(const Tile&);
enum class Direction : std::uint8_t { to_points, to_cells };

/// The cells are float32, or bfloat16 on the way to points and on a result's way back.
Transform transform_for(Convolution::Role role, Filter filter, Direction direction, DType cells);

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
