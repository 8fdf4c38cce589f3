#include "cpu/winograd/blocks.h"
#include "lockstep/detail/ops/batch_sum.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cpu::winograd {
namespace {

using Role = Convolution::Role;

/// The taps of the phase that starts at `first`.
int taps_of(const Window& window, int axis, std::int64_t first) {
  return static_cast<int>(ceil_div(window.kernel[axis] - first, window.strides[axis]));
}

/// Whether the tiles reach the end of the image, so that its gradient needs no other writer.
bool tiles_cover_image(const Window& w, int axis) {
  const std::int64_t last_window = ceil_div(w.result[axis], kTile) * kTile - 1;
  return last_window * w.strides[axis] + w.kernel[axis] >= w.padding[axis] + w.image[axis];
}

}  // namespace

std::optional<Blocks> Blocks::of(const Node& convolution) {
  const Convolution& op = *op_within<Convolution>(convolution);
  const Window& w = op.window;
  const Dims image = dims_of(op.pick(Role::image, convolution.inputs, convolution.output(0)).shape());
  const Dims result = dims_of(op.pick(Role::result, convolution.inputs, convolution.output(0)).shape());
  const int taps = taps_of(w, 0, 0);
  if (op.groups != 1 || w.dilations != Dims{1, 1} || taps < 2 || taps > 3 || taps_of(w, 1, 0) != taps ||
      image[3] % kChannelUnit != 0 || result[3] % kChannelUnit != 0 || !tiles_cover_image(w, 0) ||
      !tiles_cover_image(w, 1)) {
    return std::nullopt;
  }
  Blocks blocks;
  blocks.window_ = w;
  blocks.images_ = image[0];
  blocks.channels_ = image[3];
  blocks.filters_ = result[3];
  blocks.tiles_down_ = ceil_div(w.result[0], kTile);
  blocks.tiles_across_ = ceil_div(w.result[1], kTile);
  for (std::int64_t index = 0; index < element_count(w.strides); ++index) {
    Phase& phase = blocks.phases_.emplace_back(index / w.strides[1], index % w.strides[1]);
    const Filter filter = phase.filter = {taps, taps_of(w, 0, phase.row), taps_of(w, 1, phase.column)};
    for (int y = 0; y < Filter::points(filter.height); ++y) {
      for (int x = 0; x < Filter::points(filter.width); ++x) phase.points.push_back(y * filter.side() + x);
    }
    for (std::int64_t y = phase.row; y < w.kernel[0]; y += w.strides[0]) {
      for (std::int64_t x = phase.column; x < w.kernel[1]; x += w.strides[1])
        phase.tap_offsets.push_back((y * w.kernel[1] + x) * image[3] * result[3]);
    }
    phase.to_taps = transform_for(Role::kernel, filter, Direction::to_cells, DType::float32);
    for (const Role role : {Role::image, Role::kernel, Role::result})
      phase.grids[role] = blocks.grid_of(role, phase);
  }
  return blocks;
}

std::int64_t Blocks::size(Axis axis) const {
  return axis == Axis::tiles ? images_ * tiles_per_image() : axis == Axis::channels ? channels_ : filters_;
}

// An element costs as much as 20 multiplications to transform, as measured on AVX2 and AVX-512.
bool Blocks::is_faster(double kernel_cost) const {
  std::int64_t points = 0;
  for (const Phase& phase : phases_) points += std::ssize(phase.points);
  const std::int64_t pairs = channels_ * filters_;
  const double per_tile = static_cast<double>(points * pairs) * (1 + kernel_cost) +
                          20 * static_cast<double>(points * channels_ + filters_ * side() * side());
  return per_tile * static_cast<double>(tiles_per_image()) <
         static_cast<double>(element_count(window_.result) * element_count(window_.kernel) * pairs);
}

std::vector<Span> Blocks::spans(Axis axis, std::int64_t begin, std::int64_t end) const {
  std::vector<Span> spans;
  const int phases = axis == Axis::channels ? static_cast<int>(phases_.size()) : 1;
  for (std::int64_t first = begin; first < end; first += kBlockSide) {
    for (int phase = 0; phase < phases; ++phase)
      spans.push_back({first, std::min(kBlockSide, end - first), phase});
  }
  return spans;
}

Blocks::Grid Blocks::grid_of(Role role, const Phase& phase) const {
  const Window& w = window_;
  const int height = Filter::cells(role, phase.filter.height);
  const int width = Filter::cells(role, phase.filter.width);
  if (role == Role::kernel) {
    const std::int64_t tap = channels_ * filters_;
    return {{{height, 0, height, 0, phase.row * w.kernel[1] * tap, w.strides[0] * w.kernel[1] * tap}},
            {{width, 0, width, 0, phase.column * tap, w.strides[1] * tap}},
            1};
  }
  const bool is_image = role == Role::image;
  const Dims& extent = is_image ? w.image : w.result;
  const auto lines = [&](int axis, std::int64_t tiles, std::int64_t first_tap, int count, std::int64_t step) {
    const std::int64_t stride = is_image ? w.strides[axis] : 1;
    std::vector<Line> all;
    for (std::int64_t tile = 0; tile < tiles; ++tile) {
      const std::int64_t start = tile * kTile * stride + (is_image ? first_tap - w.padding[axis] : 0);
      const auto cells_before = [&](std::int64_t pixel) {
        return static_cast<int>(std::clamp<std::int64_t>(ceil_div(pixel - start, stride), 0, count));
      };
      all.push_back({count, cells_before(0), cells_before(extent[axis]), tile > 0 ? count - kTile : 0,
                     start * step, stride * step});
    }
    return all;
  };
  const std::int64_t depth = is_image ? channels_ : filters_;
  return {lines(0, tiles_down_, phase.row, height, extent[1] * depth),
          lines(1, tiles_across_, phase.column, width, depth), element_count(extent)};
}

std::int64_t Blocks::ahead(const Stack& stack, const Phase& phase) const {
  return stack.role == Role::kernel ? 2 * size(stack.columns)
                                    : kTile * phase.grids[stack.role].down.front().step;
}

void Blocks::for_each_tile(const Stack& stack, const Phase& phase, Span rows, const auto& visit) const {
  const Grid& grid = phase.grids[stack.role];
  const std::int64_t image_step = grid.pixels * size(stack.columns);
  const std::int64_t wide = std::ssize(grid.across);
  std::int64_t x = rows.first % wide;
  std::int64_t y = rows.first / wide % std::ssize(grid.down);
  std::int64_t start = rows.first / wide / std::ssize(grid.down) * image_step;
  for (std::int64_t row = 0; row < rows.count; ++row) {
    visit(row, start + grid.down[y].origin + grid.across[x].origin, grid.down[y], grid.across[x]);
    if (++x < wide) continue;
    x = 0;
    if (++y < std::ssize(grid.down)) continue;
    y = 0;
    start += image_step;
  }
}

void Blocks::to_points(const Stack& stack, const View& tensor, Span rows, Span columns, float* block,
                       const PointLayout& layout) const {
  const Phase& phase = phases_[rows.phase + columns.phase];
  const Transform transform = transform_for(stack.role, phase.filter, Direction::to_points, tensor.dtype);
  const auto width = static_cast<std::int64_t>(size_of(tensor.dtype));
  std::array<float, kBlockSide> padding{};
  Tile tile{.point_step = layout.point_step,
            .channels = columns.count,
            .unit_step = layout.unit_step,
            .ahead = ahead(stack, phase) * width};
  for_each_tile(stack, phase, rows,
                [&](std::int64_t row, std::int64_t origin, const Line& down, const Line& across) {
                  if (down.end - down.first < down.count || across.end - across.first < across.count)
                    std::fill_n(tile.cells.begin(), down.count * across.count, padding.data());
                  for (int y = down.first; y < down.end; ++y) {
                    for (int x = across.first; x < across.end; ++x)
                      tile.cells[y * across.count + x] =
                          tensor.data + (origin + y * down.step + x * across.step + columns.first) * width;
                  }
                  tile.points = block + row * layout.row_step;
                  transform(tile);
                });
}

void Blocks::to_cells(const Stack& stack, const View& tensor, Span rows, Span columns, float* block,
                      const EpilogueArgs& epilogue_args) const {
  const Phase& phase = phases_[rows.phase + columns.phase];
  const Transform transform = transform_for(stack.role, phase.filter, Direction::to_cells, tensor.dtype);
  const auto width = static_cast<std::int64_t>(size_of(tensor.dtype));
  static constexpr std::array<float, kBlockSide> kZeros{};
  std::array<float, kBlockSide> discarded;
  Tile tile{.point_step = kPointStep, .channels = columns.count, .ahead = ahead(stack, phase) * width};
  for_each_tile(
      stack, phase, rows, [&](std::int64_t row, std::int64_t origin, const Line& down, const Line& across) {
        std::fill_n(tile.cells.begin(), down.count * across.count, discarded.data());
        if (stack.role == Role::image) tile.addends.fill(kZeros.data());
        for (int y = down.first; y < down.end; ++y) {
          for (int x = across.first; x < across.end; ++x) {
            const int cell = y * across.count + x;
            tile.cells[cell] =
                tensor.data + (origin + y * down.step + x * across.step + columns.first) * width;
            if (y < down.shared || x < across.shared)
              tile.addends[cell] = static_cast<float*>(tile.cells[cell]);
          }
        }
        tile.points = block + row * kBlockSide;
        transform(tile);
        for (int y = 0; epilogue_args.has_work() && y < down.end; ++y)
          epilogue_args.apply(tensor.as<float>(), {origin + y * down.step + columns.first, across.end,
                                                   across.step, columns.first, columns.count});
      });
}

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
