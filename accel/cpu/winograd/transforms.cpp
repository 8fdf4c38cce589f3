#include "cpu/winograd/transforms.h"

#include "cpu/winograd/matrices.h"
#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/winograd/transforms.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::winograd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using cpu::HWY_NAMESPACE::kFloats;
using cpu::HWY_NAMESPACE::kLanes;
using cpu::HWY_NAMESPACE::load_floats;
using cpu::HWY_NAMESPACE::store_floats;
using cpu::HWY_NAMESPACE::Vec;
using Line = std::array<Vec, 6>;

/// Once the loops are unrolled, the tests on the coefficients are gone.
HWY_INLINE Line times(const Matrix& matrix, const Line& line) {
  Line result;
  HWY_UNROLL(6)
  for (int row = 0; row < matrix.rows; ++row) {
    Vec sum = hn::Zero(kFloats);
    bool empty = true;
    HWY_UNROLL(6)
    for (int column = matrix.columns - 1; column >= 0; --column) {
      const float factor = matrix.at[row][column];
      if (factor == 0) continue;
      const Vec x = line[column];
      if (empty) {
        sum = factor == 1 ? x : hn::Mul(hn::Set(kFloats, factor), x);
      } else {
        sum = factor == 1    ? hn::Add(sum, x)
              : factor == -1 ? hn::Sub(sum, x)
                             : hn::MulAdd(hn::Set(kFloats, factor), x, sum);
      }
      empty = false;
    }
    result[row] = sum;
  }
  return result;
}

HWY_INLINE void prefetch_ahead(const void* cell, const Tile& tile) {
  __builtin_prefetch(static_cast<const std::byte*>(cell) + tile.ahead, 0, 2);
}

/// Stores down · X · transpose(across), where X is what `load` gives.
template <class Load, class Store>
HWY_INLINE void both_axes(const Matrix& down, const Matrix& across, const Load& load, const Store& store) {
  std::array<Line, 6> rows;
  HWY_UNROLL(6)
  for (int y = 0; y < down.columns; ++y) {
    Line row;
    HWY_UNROLL(6)
    for (int x = 0; x < across.columns; ++x) row[x] = load(y, x);
    rows[y] = times(across, row);
  }
  HWY_UNROLL(6)
  for (int x = 0; x < across.rows; ++x) {
    Line column;
    HWY_UNROLL(6)
    for (int y = 0; y < down.columns; ++y) column[y] = rows[y][x];
    column = times(down, column);
    HWY_UNROLL(6)
    for (int y = 0; y < down.rows; ++y) store(column[y], y, x);
  }
}

template <Convolution::Role Role, Filter Size, class Cell>
HWY_FLATTEN void to_points(const Tile& tile) {
  static constexpr Matrix kDown = cells_to_points(Role, Size.taps, Size.height);
  static constexpr Matrix kAcross = cells_to_points(Role, Size.taps, Size.width);
  const std::int64_t step = tile.point_step;
  for (std::int64_t at = 0; at < tile.channels; at += kLanes) {
    float* points = tile.points + at / kChannelUnit * tile.unit_step + at % kChannelUnit;
    both_axes(
        kDown, kAcross,
        [&](int y, int x) HWY_ATTR {
          const Cell* const cell = static_cast<const Cell*>(tile.cells[y * kAcross.columns + x]) + at;
          if (y + kTile >= kDown.columns && x + kTile >= kAcross.columns) prefetch_ahead(cell, tile);
          return load_floats(kFloats, cell);
        },
        [&](Vec value, int y, int x)
            HWY_ATTR { hn::StoreU(value, kFloats, points + (y * Size.side() + x) * step); });
  }
}

template <Convolution::Role Role, Filter Size, class Cell>
HWY_FLATTEN void to_cells(const Tile& tile) {
  static constexpr Matrix kDown = cells_to_points(Role, Size.taps, Size.height).transposed();
  static constexpr Matrix kAcross = cells_to_points(Role, Size.taps, Size.width).transposed();
  const std::int64_t step = tile.point_step;
  for (std::int64_t at = 0; at < tile.channels; at += kLanes) {
    const float* points = tile.points + at;
    both_axes(
        kDown, kAcross,
        [&](int y, int x) HWY_ATTR { return hn::LoadU(kFloats, points + (y * Size.side() + x) * step); },
        [&](Vec value, int y, int x) HWY_ATTR {
          const int cell = y * kAcross.rows + x;
          if constexpr (Role == Convolution::image)
            value = hn::Add(value, hn::LoadU(kFloats, tile.addends[cell] + at));
          Cell* const to = static_cast<Cell*>(tile.cells[cell]) + at;
          if (Role != Convolution::kernel && y + kTile >= kDown.rows && x + kTile >= kAcross.rows)
            prefetch_ahead(to, tile);
          store_floats(value, to);
        });
  }
}

template <Convolution::Role Role, Filter Size>
Transform in_direction(Direction direction, DType cells) {
  const bool is_wide = cells == DType::float32;
  if (direction == Direction::to_points)
    return is_wide ? to_points<Role, Size, float> : to_points<Role, Size, BFloat16>;
  if constexpr (Role == Convolution::result) {
    if (!is_wide) return to_cells<Role, Size, BFloat16>;
  }
  return to_cells<Role, Size, float>;
}

template <Convolution::Role Role, int Taps>
Transform of_size(Filter filter, Direction direction, DType cells) {
  if constexpr (Role != Convolution::result) {  // whose tiles serve every size
    if (filter.height < Taps && filter.width < Taps)
      return in_direction<Role, Filter{Taps, Taps - 1, Taps - 1}>(direction, cells);
    if (filter.height < Taps) return in_direction<Role, Filter{Taps, Taps - 1, Taps}>(direction, cells);
    if (filter.width < Taps) return in_direction<Role, Filter{Taps, Taps, Taps - 1}>(direction, cells);
  }
  return in_direction<Role, Filter{Taps, Taps, Taps}>(direction, cells);
}

template <Convolution::Role Role>
Transform of_role(Filter filter, Direction direction, DType cells) {
  return filter.taps == 2 ? of_size<Role, 2>(filter, direction, cells)
                          : of_size<Role, 3>(filter, direction, cells);
}

Transform choose_transform(Convolution::Role role, Filter filter, Direction direction, DType cells) {
  if (role == Convolution::image) return of_role<Convolution::image>(filter, direction, cells);
  if (role == Convolution::kernel) return of_role<Convolution::kernel>(filter, direction, cells);
  return of_role<Convolution::result>(filter, direction, cells);
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu::winograd {

HWY_EXPORT(choose_transform);

Transform transform_for(Convolution::Role role, Filter filter, Direction direction, DType cells) {
  return HWY_DYNAMIC_DISPATCH(choose_transform)(role, filter, direction, cells);
}

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
#endif
