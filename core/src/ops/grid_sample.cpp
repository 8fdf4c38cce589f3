#include "lockstep/detail/half.h"
#include "lockstep/detail/ops/along_axis.h"
#include "ops/common.h"

namespace lockstep {
namespace {

/// A row or column for each point, and its weight. Both are [batch or 1, points, 1].
struct GridTap {
  Tensor position, weight;
};

std::vector<GridTap> grid_taps(const Tensor& coordinate, std::int64_t size,
                               const GridSampleOptions& options) {
  const auto count = static_cast<double>(size);
  const Tensor place = coordinate * ((options.align_corners ? count - 1 : count) / 2) + (count - 1) / 2;
  const Tensor before = floor(place);
  std::vector<GridTap> taps = {{before, 1 - (place - before)}, {before + 1, place - before}};
  if (options.interpolation == Interpolation::nearest) taps = {{round(place), full({}, 1, place.dtype())}};
  for (GridTap& tap : taps) {
    const Tensor inside = detail::positions_within(tap.position, size, options.border);
    if (options.border == Border::zeros)
      tap.weight = tap.weight * cast(equal(inside, tap.position), place.dtype());
    tap.position = stop_gradient(inside);
  }
  return taps;
}

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  detail::require_images("grid_sample", x);
  detail::check_operands("grid_sample", {x, grid}, [&] {
    detail::require_floating(detail::type_of(x));
    detail::require_floating(detail::type_of(grid));
    if (grid.rank() != 4 || grid.dim(3) != Dim(2) || (grid.dim(0) != x.dim(0) && grid.dim(0) != Dim(1)))
      detail::reject("expected a grid of [", x.dim(0), " or 1, height, width, 2], found ", grid.shape());
    if (options.interpolation == Interpolation::bicubic)
      detail::reject("expected nearest or bilinear interpolation");
  });
  const std::int64_t height = x.dim(1).size(), width = x.dim(2).size();
  // Positions are computed as real numbers, whose arithmetic fuses. float32 counts exactly up to 2^24.
  const DType exact = height * width <= (1 << 24) ? detail::widened(grid.dtype()) : DType::float64;
  const Tensors points = split(reshape(cast(grid, exact), {grid.dim(0), -1, 2}), 2, -1);
  const Tensor pixels = reshape(x, {x.dim(0), height * width, x.dim(3)});
  const std::vector<GridTap> columns = grid_taps(points[0], width, options);
  Tensor total;
  for (const GridTap& row : grid_taps(points[1], height, options)) {
    for (const GridTap& column : columns) {
      const Tensor ids = cast(row.position * static_cast<double>(width) + column.position, DType::int64);
      const Tensor term = take_along_axis(pixels, ids, 1) * cast(row.weight * column.weight, x.dtype());
      total = total ? total + term : term;
    }
  }
  return reshape(total, {x.dim(0), grid.dim(1), grid.dim(2), x.dim(3)});
}

}  // namespace lockstep
