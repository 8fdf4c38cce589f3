// A kernel's gradient sums over tiles. Ranks exchange taps and not points, so each short run of tiles must be
// transformed back before it meets another. That is cheap only in the first-level cache, so the work goes by
// squares of 16 channels and 16 filters, each of which is finished for a whole group of runs.

#include "cpu/winograd/kernel_gradient.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "cpu/gemm.h"
#include "cpu/parallel.h"
#include "cpu/sum_order.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu::winograd {
namespace {

constexpr std::int64_t kGroupTiles = 128;
constexpr std::int64_t kSquare = kChannelUnit * kChannelUnit;
constexpr std::int64_t kSquareStep =
    kSquare + kChannelUnit;  // the gap spreads a tile's points over cache sets
constexpr std::int64_t kMostTaps = 9;

/// The floats between the points of a run, for one unit of channels.
std::int64_t point_step(std::int64_t tiles) { return (tiles % 8 == 0 ? tiles + 1 : tiles) * kChannelUnit; }

/// Inputs: the image and the result of each source. An addend's range counts the tiles of all sources of one
/// image, and then those of the next.
class GradientKernel {
 public:
  GradientKernel(Blocks blocks, const SumOrder& order, int sources, std::int64_t floats, int threads)
      : blocks_(std::move(blocks)),
        sources_(sources),
        channel_units_(blocks_.size(Axis::channels) / kChannelUnit),
        filter_units_(blocks_.size(Axis::filters) / kChannelUnit),
        split_(order, splits_tiles(length_of(order), floats, threads) ? threads : 1, floats),
        helpers_(split_.parts() == 1 ? threads : 1) {
    for (const Subtree& subtree : split_.subtrees()) {
      const Groups& groups = groups_.emplace_back(cut_by_length(subtree.addends, kGroupTiles));
      height_ = std::max(height_, stack_height(groups));
      for (const Subtree& group : groups)
        unit_step_ = std::max(unit_step_, offset_of(group, group.addends.size()) + kChannelUnit);
    }
  }

  std::size_t scratch_bytes() const {
    return (split_.parts() * part_floats() + split_.scratch_floats()) * sizeof(float);
  }

  void operator()(const KernelArgs& args) {
    const auto scratch = [&](int part) {
      return reinterpret_cast<float*>(args.scratch) + part * part_floats();
    };
    split_.run(args.outputs[0].as<float>(), scratch(split_.parts()),
               [&](int part, std::size_t subtree, float* sum) {
                 float* const points = scratch(part) + (height_ - 1) * split_.stride();
                 std::array<float*, kDeepestStack> stack = {sum};
                 for (int level = 1; level < height_; ++level)
                   stack[level] = scratch(part) + (level - 1) * split_.stride();
                 int level = 0;
                 for (const Subtree& group : groups_[subtree]) {
                   transform(args, group, points);
                   level -= group.merges;
                   multiply(group, points, std::span(stack).subspan(level++, group.merges + 1));
                 }
               });
  }

 private:
  using Groups = std::vector<Subtree>;

  /// Threads with tiles of their own share nothing, but each needs copies of the gradient.
  static bool splits_tiles(std::int64_t tiles, std::int64_t floats, int threads) {
    constexpr std::int64_t kCachedFloats = 1 << 18;
    return floats <= kCachedFloats && tiles >= threads * kGroupTiles / 2;
  }

  std::int64_t image_units() const { return blocks_.phase_count() * channel_units_; }
  std::int64_t part_floats() const {
    return (height_ - 1) * split_.stride() + (image_units() + filter_units_) * unit_step_;
  }

  /// Within a unit of channels, the points of one run follow those of the run before.
  std::int64_t offset_of(const Subtree& group, std::size_t run) const {
    std::int64_t floats = 0;
    for (const Addend& addend : std::span(group.addends).first(run))
      floats += point_step(addend.range.size());
    return floats * blocks_.side() * blocks_.side();
  }

  void transform(const KernelArgs& args, const Subtree& group, float* points) const {
    parallel_ranges(image_units() + filter_units_, helpers_,
                    [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                      while (begin < end) {
                        const bool is_image = begin < image_units();
                        const std::int64_t first = is_image ? begin % channel_units_ : begin - image_units();
                        const std::int64_t units =
                            std::min({end - begin, (is_image ? channel_units_ : filter_units_) - first,
                                      kBlockSide / kChannelUnit});
                        const Span columns{first * kChannelUnit, units * kChannelUnit,
                                           is_image ? static_cast<int>(begin / channel_units_) : 0};
                        transform_columns(args, group, is_image, columns, points + begin * unit_step_);
                        begin += units;
                      }
                    });
  }

  void transform_columns(const KernelArgs& args, const Subtree& group, bool is_image, Span columns,
                         float* points) const {
    const std::int64_t per_image = blocks_.tiles_per_image();
    for (const Addend& run : group.addends) {
      const PointLayout layout{kChannelUnit, point_step(run.range.size()), unit_step_};
      for (std::int64_t at = run.range.begin; at < run.range.end;) {
        const std::int64_t source = at / per_image % sources_;
        const Span tiles{at / per_image / sources_ * per_image + at % per_image,
                         std::min(per_image - at % per_image, run.range.end - at)};
        blocks_.to_points(is_image ? kImage : kResult, args.inputs[2 * source + (is_image ? 0 : 1)], tiles,
                          columns, points + (at - run.range.begin) * kChannelUnit, layout);
        at += tiles.count;
      }
      points += layout.point_step * blocks_.side() * blocks_.side();
    }
  }

  /// Adds the group's sum to all of `sums` but the last, from the top of the stack down, and leaves it in the
  /// first.
  void multiply(const Subtree& group, const float* points, std::span<float* const> sums) const {
    parallel_tasks(image_units() * filter_units_, helpers_, [&](int /*part*/, std::int64_t square) {
      alignas(64) std::array<float, kMostLevels * kMostTaps * kSquare> taps;
      const std::int64_t unit = square / filter_units_;
      const std::int64_t filter = square % filter_units_;
      const auto phase = static_cast<int>(unit / channel_units_);
      multiply_square(group, phase, points + unit * unit_step_,
                      points + (image_units() + filter) * unit_step_, taps.data());
      const std::int64_t filters = blocks_.size(Axis::filters);
      const std::int64_t corner = (unit % channel_units_ * filters + filter) * kChannelUnit;
      for (float* tap = taps.data(); const std::int64_t offset : blocks_.tap_offsets(phase)) {
        for (float* const sum : std::views::reverse(sums.first(sums.size() - 1)))
          add_block({sum + offset + corner, kChannelUnit, kChannelUnit, filters}, tap, kChannelUnit);
        copy_block({tap, kChannelUnit, kChannelUnit, kChannelUnit}, sums.front() + offset + corner, filters);
        tap += kSquare;
      }
    });
  }

  /// `stack` has room for a square of each tap on each level. The sum ends at its bottom.
  void multiply_square(const Subtree& group, int phase, const float* image, const float* result,
                       float* stack) const {
    alignas(64) std::array<float, Tile::kMaxCells * kSquareStep> products;
    const auto taps = std::ssize(blocks_.tap_offsets(phase));
    Tile tile{.points = products.data(), .point_step = kSquareStep, .channels = kSquare};
    for (const Addend& run : group.addends) {
      const std::int64_t step = point_step(run.range.size());
      multiply_squares(
          {blocks_.points(phase), run.range.size(), image, result, step, products.data(), kSquareStep});
      for (std::int64_t tap = 0; tap < taps; ++tap) tile.cells[tap] = stack + tap * kSquare;
      blocks_.to_taps(phase, tile);
      for (int merge = 0; merge < run.merges; ++merge, stack -= taps * kSquare)
        add_block({stack, 1, taps * kSquare, 0}, stack - taps * kSquare, 0);
      stack += taps * kSquare;
      image += step * blocks_.side() * blocks_.side();
      result += step * blocks_.side() * blocks_.side();
    }
  }

  Blocks blocks_;
  int sources_;
  std::int64_t channel_units_, filter_units_;
  SplitSum split_;
  int helpers_;                 ///< the threads that share a group
  std::vector<Groups> groups_;  ///< for each subtree of `split_`
  int height_ = 1;
  std::int64_t unit_step_ = 0;
};

}  // namespace

bool suits_kernel_gradient(const Node& node, const Blocks& blocks) {
  const SummedRows images = SummedRows::of(node, node.inputs[0].dim(0).size());
  // Transforming a run back costs as much as six more tiles.
  const std::int64_t run =
      std::min(images.grain_rows * images.sources * blocks.tiles_per_image(), kGroupTiles);
  return blocks.is_faster(6 / static_cast<double>(run));
}

void lower_kernel_gradient(const StoredProduct& stored, const Blocks& blocks, Lowering& lowering) {
  const NodePtr& node = stored.product;
  SummedRows images = SummedRows::of(*node, node->inputs[0].dim(0).size());
  const int sources = std::exchange(images.sources, 1);
  const std::int64_t per_row = sources * blocks.tiles_per_image();
  const std::int64_t floats = element_count(dims_of(node->types[0].shape));
  for (std::size_t result = 0; result < images.results.size(); ++result) {
    const GradientKernel kernel(blocks, images.order(result, {per_row, kGroupTiles}), sources, floats,
                                lowering.threads());
    lowering.add(stored.complete({.name = std::string(node->op->name()),
                                  .implementation = cat("Winograd on Highway ", simd_name()),
                                  .inputs = stored.inputs,
                                  .kernel = kernel,
                                  .scratch_bytes = kernel.scratch_bytes()},
                                 {}, result));
  }
}

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
