// In the Winograd domain, a convolution's tensors are one matrix per point: the image is [tiles, channels],
// the kernel [channels, filters] and the result [tiles, filters]. They are made in cache-sized blocks.
#pragma once

#include <optional>
#include <vector>

#include "cpu/simd.h"
#include "cpu/winograd/transforms.h"

namespace lockstep::detail::inline libaccel::cpu::winograd {

inline constexpr std::int64_t kBlockSide = 64;
/// The stride between the points' matrices. The spare row keeps a tile's points in different cache sets.
inline constexpr std::int64_t kPointStep = (kBlockSide + 1) * kBlockSide;

enum class Axis : std::uint8_t { tiles, channels, filters };

/// A block's extent along one axis.
struct Span {
  std::int64_t first, count;
  int phase = 0;  ///< 0 except on the channel axis, so a block's phase is the sum over its axes
};

/// One of the three tensors as a stack of matrices.
struct Stack {
  Convolution::Role role;
  Axis rows, columns;  ///< a kernel whose rows are its filters lies as [h, w, O, I]
};

inline constexpr Stack kImage{Convolution::image, Axis::tiles, Axis::channels};
inline constexpr Stack kResult{Convolution::result, Axis::tiles, Axis::filters};

/// The strides of a block, in floats: between its rows, its points, and its units of columns.
struct PointLayout {
  std::int64_t row_step = kBlockSide, point_step = kPointStep, unit_step = kChannelUnit;
};

/// How a convolution is cut into tiles and blocks. With a stride of s it is the sum of s² convolutions of
/// stride 1, each over every s-th pixel and tap. These phases count as further channels.
class Blocks {
 public:
  /// Empty if there is no transform for the convolution.
  static std::optional<Blocks> of(const Node& convolution);

  std::int64_t size(Axis axis) const;
  std::int64_t tiles_per_image() const { return tiles_down_ * tiles_across_; }
  std::int64_t block_floats() const { return side() * side() * kPointStep; }
  int side() const { return phases_.front().filter.side(); }
  /// Whether the multiplications saved outweigh the transforms. Those of the kernel add `kernel_cost` times
  /// the multiplications.
  bool is_faster(double kernel_cost) const;
  std::int64_t phase_count() const { return std::ssize(phases_); }
  /// Where each of a phase's taps starts in the kernel.
  const Dims& tap_offsets(int phase) const { return phases_[phase].tap_offsets; }
  /// The points that a phase uses, in order.
  const std::vector<int>& points(int phase) const { return phases_[phase].points; }
  /// The spans over [begin, end) of an axis. The first has every point.
  std::vector<Span> spans(Axis axis, std::int64_t begin, std::int64_t end) const;

  void to_points(const Stack& stack, const View& tensor, Span rows, Span columns, float* block,
                 const PointLayout& layout = {}) const;
  void to_taps(int phase, const Tile& tile) const { phases_[phase].to_taps(tile); }
  /// Tiles of an image overlap, so they must come in order. Only a result takes a `epilogue_args`.
  void to_cells(const Stack& stack, const View& tensor, Span rows, Span columns, float* block,
                const EpilogueArgs& epilogue_args) const;

 private:
  /// Along one axis, where a tile's cells lie in a tensor. Those outside [first, end) are padding.
  struct Line {
    int count, first, end;
    int shared;  ///< with the tile before
    std::int64_t origin, step;
  };
  /// The lines of all tiles of an image, or the one tile of a kernel's channel, down and across.
  struct Grid {
    std::vector<Line> down, across;
    std::int64_t pixels;  ///< from one image or channel to the next
  };
  struct Phase {
    std::int64_t row, column;  ///< its first tap
    Filter filter;
    std::vector<int> points;
    Dims tap_offsets;
    Transform to_taps;
    std::array<Grid, 3> grids;  ///< by role
  };

  Blocks() = default;
  Grid grid_of(Convolution::Role role, const Phase& phase) const;
  /// How many elements after a cell the transforms prefetch: in an image, to the tile below.
  std::int64_t ahead(const Stack& stack, const Phase& phase) const;
  /// Calls `visit(row, origin, down, across)` for each tile.
  void for_each_tile(const Stack& stack, const Phase& phase, Span rows, const auto& visit) const;

  Window window_;
  std::int64_t images_ = 0, channels_ = 0, filters_ = 0, tiles_down_ = 0, tiles_across_ = 0;
  std::vector<Phase> phases_;
};

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
