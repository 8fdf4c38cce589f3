#pragma once

#include <vector>

#include "cpu/grouped/blocks.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cpu {

/// How a grouped convolution is cut into bands of rows that fit the second-level cache. The image's gradient
/// is a convolution too: with a stride of s, each of s² phases of its pixels has some of the taps.
class GroupedBands {
 public:
  /// With `in_bfloat16`, a float holds two terms where it can: of neighbouring channels, or for the kernel's
  /// gradient, of pixels from the left and right half of a row.
  GroupedBands(const Node& convolution, bool in_bfloat16);

  /// Whether the groups fit the vector code and a band the cache, and oneDNN would not be faster.
  bool is_suitable(const Convolution& op) const;

  std::int64_t per_image() const { return ceil_div(down_.size, band_rows_); }
  bool pairs_channels() const { return pairs_channels_; }
  std::int64_t read() const { return read_; }  ///< in floats
  std::int64_t written() const { return written_; }
  std::int64_t channels() const { return groups_ * written_; }
  std::int64_t padded_channels() const { return ceil_div(channels(), kBlockLanes) * kBlockLanes; }
  /// The sizes of a band's copy of what it reads, and of one block of its own pixels.
  std::int64_t source_floats() const { return ceil_div(groups_ * read_, kBlockLanes) * block_step(); }
  std::int64_t block_step() const { return spread(down_.extent(band_rows_) * across_.extent(across_.size)); }
  std::int64_t own_block_step() const { return spread(band_rows_ * across_.size); }
  std::int64_t own_floats() const { return padded_channels() / kBlockLanes * own_block_step(); }

  // Bands count through all images.
  Excerpt source_of(std::int64_t band) const;
  Excerpt pixels_of(std::int64_t band) const;

  struct Phase {
    std::int64_t first_row, columns;
    std::vector<PixelPlace> pixels;  ///< of a whole band, row by row
    std::vector<TapPlace> taps;
  };
  std::vector<Phase> phases() const;
  BlockWindows windows(const Phase& phase, std::int64_t band, const float* source) const;

 private:
  /// Along one axis, pixel i has the phase i % phases, and its window starts at i / phases · step + first.
  struct Line {
    std::int64_t size, phases, step, first = 0, reach = 1;
    std::vector<std::vector<TapPlace>> taps;  ///< by phase

    Line(const Window& window, int axis, bool is_transposed);
    std::int64_t extent(std::int64_t pixels) const { return (ceil_div(pixels, phases) - 1) * step + reach; }
  };

  /// An odd number of cache lines spreads a pixel's blocks over the cache's sets.
  static std::int64_t spread(std::int64_t pixels) { return (pixels | 1) * kBlockLanes; }
  GroupedBands(const Convolution& op, const Dims& kernel, bool in_bfloat16);

  Line down_, across_;
  std::int64_t kernel_width_, groups_, read_, written_, band_rows_;
  bool pairs_channels_, pairs_pixels_;
};

/// The bytes of a tensor that an excerpt's rows cover.
std::span<const std::byte> bytes_of(const View& tensor, const Excerpt& excerpt);

}  // namespace lockstep::detail::inline libaccel::cpu
