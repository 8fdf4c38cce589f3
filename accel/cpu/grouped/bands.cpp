#include "cpu/grouped/bands.h"

#include <algorithm>

#include "lockstep/detail/ops/batch_sum.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// The vector code takes all taps of eight pixels at a time, which on a tiny image are mostly padding.
bool mostly_multiplies_padding(const Window& window) {
  std::int64_t useful = 1;
  for (const int axis : {0, 1}) {
    std::int64_t inside = 0;
    for (std::int64_t at = 0; at < window.result[axis] * window.kernel[axis]; ++at) {
      const std::int64_t cell = at / window.kernel[axis] * window.strides[axis] +
                                at % window.kernel[axis] * window.dilations[axis] - window.padding[axis];
      inside += cell >= 0 && cell < window.image[axis] ? 1 : 0;
    }
    useful *= inside;
  }
  return 2 * useful < ceil_div(element_count(window.result), 8) * 8 * element_count(window.kernel);
}

}  // namespace

GroupedBands::Line::Line(const Window& window, int axis, bool is_transposed)
    : size((is_transposed ? window.image : window.result)[axis]),
      phases(is_transposed ? window.strides[axis] : 1),
      step(is_transposed ? 1 : window.strides[axis]),
      taps(phases) {
  for (std::int64_t phase = 0; phase < phases; ++phase) {
    for (std::int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
      const std::int64_t ahead = tap * window.dilations[axis] - window.padding[axis];
      const std::int64_t offset = is_transposed ? phase - ahead : ahead;
      if (offset % phases != 0) continue;
      taps[phase].push_back({offset / phases, tap});
      first = std::min(first, offset / phases);
    }
  }
  for (std::vector<TapPlace>& own : taps) {
    for (TapPlace& tap : own) {
      tap.offset -= first;
      reach = std::max(reach, tap.offset + 1);
    }
  }
}

GroupedBands::GroupedBands(const Node& convolution, bool in_bfloat16)
    : GroupedBands(*op_within<Convolution>(convolution),
                   dims_of(op_within<Convolution>(convolution)
                               ->pick(Convolution::kernel, convolution.inputs, convolution.output(0))
                               .shape()),
                   in_bfloat16) {}

GroupedBands::GroupedBands(const Convolution& op, const Dims& kernel, bool in_bfloat16)
    : down_(op.window, 0, op.computes() == Convolution::image),
      across_(op.window, 1, op.computes() == Convolution::image),
      kernel_width_(kernel[1]),
      groups_(op.groups),
      read_(kernel[2]),
      written_(kernel[3] / op.groups),
      pairs_pixels_(in_bfloat16 && op.computes() == Convolution::kernel) {
  constexpr std::int64_t kCachedFloats = 1 << 16;
  if (op.computes() == Convolution::image) std::swap(read_, written_);
  pairs_channels_ = in_bfloat16 && !pairs_pixels_ && (read_ == kBlockLanes || read_ % (2 * kBlockLanes) == 0);
  if (pairs_channels_) read_ /= 2;
  if (pairs_pixels_) across_.size = ceil_div(across_.size, 2);
  // A unit is a row of each phase.
  const std::int64_t unit_floats = down_.step * across_.extent(across_.size) * groups_ * read_ +
                                   down_.phases * across_.size * padded_channels();
  const std::int64_t units = ceil_div(down_.size, down_.phases);
  const std::int64_t most = std::max(kCachedFloats / unit_floats, ceil_div(down_.reach, down_.step));
  band_rows_ = ceil_div(units, ceil_div(units, most)) * down_.phases;
}

bool GroupedBands::is_suitable(const Convolution& op) const {
  constexpr std::int64_t kMostFloats = 1 << 22;
  const std::int64_t widest = op.computes() == Convolution::kernel ? 32 : 64;
  const bool shares_blocks = read_ == written_ && kBlockLanes % read_ == 0 && read_ < kBlockLanes;
  const bool fills_blocks = read_ % kBlockLanes == 0 && written_ % kBlockLanes == 0 &&
                            std::max(read_, written_) <= widest && !mostly_multiplies_padding(op.window);
  return groups_ > 1 && (shares_blocks || fills_blocks) && source_floats() + own_floats() <= kMostFloats;
}

Excerpt GroupedBands::pixels_of(std::int64_t band) const {
  const std::int64_t first_row = band % per_image() * band_rows_;
  return {band / per_image(),
          first_row,
          std::min(band_rows_, down_.size - first_row),
          0,
          across_.size,
          pairs_pixels_ ? across_.size : 0};
}

Excerpt GroupedBands::source_of(std::int64_t band) const {
  const Excerpt own = pixels_of(band);
  return {own.image,
          own.first_row / down_.phases * down_.step + down_.first,
          down_.extent(own.rows),
          across_.first,
          across_.extent(across_.size),
          own.partner * across_.step};
}

std::vector<GroupedBands::Phase> GroupedBands::phases() const {
  const std::int64_t width = across_.extent(across_.size);
  std::vector<Phase> all;
  for (std::int64_t index = 0; index < down_.phases * across_.phases; ++index) {
    const std::int64_t top = index / across_.phases;
    const std::int64_t left = index % across_.phases;
    if (left >= across_.size) continue;
    Phase& phase = all.emplace_back(top, ceil_div(across_.size - left, across_.phases));
    for (std::int64_t y = top; y < band_rows_; y += down_.phases) {
      for (std::int64_t x = left; x < across_.size; x += across_.phases) {
        const std::int64_t window = y / down_.phases * down_.step * width + x / across_.phases * across_.step;
        phase.pixels.push_back({static_cast<std::int32_t>(window * kBlockLanes),
                                static_cast<std::int32_t>((y * across_.size + x) * padded_channels())});
      }
    }
    for (const TapPlace& row : down_.taps[top]) {
      for (const TapPlace& column : across_.taps[left]) {
        phase.taps.push_back(
            {(row.offset * width + column.offset) * kBlockLanes, row.index * kernel_width_ + column.index});
      }
    }
  }
  return all;
}

BlockWindows GroupedBands::windows(const Phase& phase, std::int64_t band, const float* source) const {
  const std::int64_t rows = ceil_div(pixels_of(band).rows - phase.first_row, down_.phases);
  return {source,     block_step(),
          read_,      written_,
          channels(), std::span(phase.pixels).first(rows * phase.columns),
          phase.taps, pairs_channels_ || pairs_pixels_};
}

std::span<const std::byte> bytes_of(const View& tensor, const Excerpt& excerpt) {
  const std::int64_t height = tensor.dims[1];
  const std::size_t row_bytes = tensor.dims[2] * tensor.dims[3] * size_of(tensor.dtype);
  const auto row = [&](std::int64_t y) {
    return tensor.data + (excerpt.image * height + std::clamp<std::int64_t>(y, 0, height)) * row_bytes;
  };
  return {row(excerpt.first_row), row(excerpt.first_row + excerpt.rows)};
}

}  // namespace lockstep::detail::inline libaccel::cpu
