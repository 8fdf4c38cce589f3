#include "cpu/grouped/blocks.h"

#include <algorithm>
#include <utility>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/grouped/blocks.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

/// Fills a pixel's place in each block. `load(channel, count)` gives a vector.
template <class Load>
HWY_INLINE void fill_pixel(std::int64_t channels, float* to, std::int64_t block_step, const Load& load) {
  std::int64_t first = 0;
  for (; first + kBlockLanes <= channels; first += kBlockLanes, to += block_step) {
    for (std::int64_t at = 0; at < kBlockLanes; at += kLanes)
      hn::StoreU(load(first + at, kLanes), kFloats, to + at);
  }
  for (std::int64_t at = 0; first < channels && at < kBlockLanes; at += kLanes) {
    const std::int64_t left = channels - first - at;
    hn::StoreU(left > 0 ? load(first + at, left) : splat(0), kFloats, to + at);
  }
}

template <class T>
void copy_to_blocks_as(const View& tensor, const Excerpt& excerpt, float* to, std::int64_t block_step) {
  const std::int64_t height = tensor.dims[1];
  const std::int64_t width = tensor.dims[2];
  const std::int64_t channels = tensor.dims[3];
  const T* const image = tensor.as<T>() + excerpt.image * height * width * channels;
  const auto pixel = [&](std::int64_t y, std::int64_t x) {
    return y >= 0 && y < height && x >= 0 && x < width ? image + (y * width + x) * channels : nullptr;
  };
  const auto load = [](const T* from, std::int64_t channel, std::int64_t count) HWY_ATTR {
    return from == nullptr ? splat(0) : load_floats(kFloats, from + channel, count);
  };
  const auto [index, top, rows, left, columns, partner] = excerpt;
  for (std::int64_t y = top; y < top + rows; ++y) {
    for (std::int64_t x = left; x < left + columns; ++x, to += kBlockLanes) {
      const T* const own = pixel(y, x);
      if (partner == 0) {
        fill_pixel(channels, to, block_step,
                   [&](std::int64_t at, std::int64_t count) HWY_ATTR { return load(own, at, count); });
      } else {
        fill_pixel(channels, to, block_step,
                   [&, other = pixel(y, x + partner)](std::int64_t at, std::int64_t count)
                       HWY_ATTR { return paired(load(own, at, count), load(other, at, count)); });
      }
    }
  }
}

void copy_to_blocks_with(const View& tensor, const Excerpt& excerpt, float* blocks, std::int64_t block_step) {
  (tensor.dtype == DType::bfloat16 ? copy_to_blocks_as<BFloat16>
                                   : copy_to_blocks_as<float>)(tensor, excerpt, blocks, block_step);
}

/// Spreads the prefetches of some memory evenly over a number of turns.
class Prefetcher {
 public:
  Prefetcher(const BlockWindows& windows, std::int64_t turns) : left_(windows.upcoming) {
    for (std::size_t at = 0; at < left_.size(); ++at)
      bytes_[at] = (left_[at].size() / kLine / turns + 1) * kLine;
  }

  HWY_INLINE void take_turn() {
    for (std::size_t at = 0; at < left_.size(); ++at) {
      const std::size_t bytes = std::min(bytes_[at], left_[at].size());
      for (std::size_t offset = 0; offset < bytes; offset += kLine)
        __builtin_prefetch(&left_[at][offset], 0, 2);
      left_[at] = left_[at].subspan(bytes);
    }
  }

 private:
  static constexpr std::size_t kLine = 64;
  std::array<std::span<const std::byte>, 2> left_;
  std::array<std::size_t, 2> bytes_{};
};

/// Whether a vector of written channels has a group in each lane, several groups, or a part of one.
enum class Grouping : std::uint8_t { lanes, several, one };

/// Gives each lane of a vector of written channels one of the channels that its group reads.
template <Grouping Kind>
struct GroupReader {
  const float* start;
  std::int64_t block_step;
  hn::Vec<Words> group_starts;

  GroupReader(const BlockWindows& windows, std::int64_t channel) : block_step(windows.block_step) {
    const std::int64_t first = channel / windows.written * windows.read;
    start = windows.blocks + first / kBlockLanes * block_step + first % kBlockLanes;
    group_starts =
        hn::AndNot(hn::Set(kWords, static_cast<std::uint32_t>(windows.read - 1)), hn::Iota(kWords, 0));
  }

  HWY_INLINE std::int64_t offset_of(std::uint64_t member) const {
    return Kind == Grouping::one
               ? static_cast<std::int64_t>(member / kBlockLanes * block_step + member % kBlockLanes)
               : 0;
  }
  HWY_INLINE auto lanes_of(std::int64_t member) const {
    if (Kind != Grouping::several) member = 0;  // unused, but Highway checks that it is in range
    return hn::IndicesFromVec(kFloats,
                              hn::Add(group_starts, hn::Set(kWords, static_cast<std::uint32_t>(member))));
  }
  static HWY_INLINE Vec load(const float* from, auto lanes) {
    if constexpr (Kind == Grouping::one) return splat(*from);
    const Vec all = hn::LoadU(kFloats, from);
    return Kind == Grouping::lanes ? all : hn::TableLookupLanes(all, lanes);
  }
};

/// Eight sums under way keep the multipliers busy, and their addresses still fit the registers.
constexpr std::int64_t kPixels = 8;

/// `Members` of a group lie side by side in a block.
template <Grouping Kind, int Members, bool Pairs = false>
void convolve_as(const BlockWindows& windows, const float* weights, std::int64_t kernel_taps,
                 float* results) {
  const std::int64_t count = std::ssize(windows.pixels);
  const std::int64_t read = windows.read;
  Prefetcher prefetcher(windows, ceil_div(windows.written_channels, kLanes) * ceil_div(count, kPixels) *
                                     std::max<std::int64_t>(Members > 4 ? std::ssize(windows.taps) : 1, 1));
  for (std::int64_t channel = 0; channel < windows.written_channels; channel += kLanes) {
    const GroupReader<Kind> reader(windows, channel);
    const float* const own =
        weights + channel / kBlockLanes * kernel_taps * read * kBlockLanes + channel % kBlockLanes;
    for (std::int64_t first = 0; first < count; first += kPixels) {
      if (Members <= 4) prefetcher.take_turn();
      const auto pixel = [&](std::int64_t at) { return windows.pixels[std::min(first + at, count - 1)]; };
      std::array<const float*, kPixels> starts;
      std::array<Vec, kPixels> sums;
      HWY_UNROLL(8)
      for (std::int64_t at = 0; at < kPixels; ++at) {
        starts[at] = reader.start + pixel(at).window;
        sums[at] = splat(0);
      }
      for (const TapPlace tap : windows.taps) {
        if (Members > 4) prefetcher.take_turn();
        for (std::int64_t base = 0; base < (Members < kBlockLanes ? 1 : read); base += Members) {
          const std::int64_t offset = tap.offset + reader.offset_of(base);
          const float* const factors = own + (tap.index * read + base) * kBlockLanes;
          HWY_UNROLL(16)
          for (std::int64_t member = 0; member < Members; ++member) {
            const Vec factor = hn::LoadU(kFloats, factors + member * kBlockLanes);
            const auto lanes = reader.lanes_of(member);
            HWY_UNROLL(8)
            for (std::int64_t at = 0; at < kPixels; ++at)
              sums[at] = multiply_add<Pairs>(
                  reader.load(starts[at] + offset + reader.offset_of(member), lanes), factor, sums[at]);
          }
        }
      }
      HWY_UNROLL(8)
      for (std::int64_t at = 0; at < kPixels; ++at)
        hn::StoreU(sums[at], kFloats, results + pixel(at).result + channel);
    }
  }
}

template <int Members>
constexpr Grouping kGroupingOf = Members == 1       ? Grouping::lanes
                                 : Members < kLanes ? Grouping::several
                                                    : Grouping::one;

void convolve_blocks_with(const BlockWindows& windows, const float* weights, std::int64_t kernel_taps,
                          float* results) {
  if (windows.pixels.empty()) return;
  if (windows.of_pairs) {
    return (windows.read == 8
                ? convolve_as<Grouping::one, 8, true>
                : convolve_as<Grouping::one, kBlockLanes, true>)(windows, weights, kernel_taps, results);
  }
  switch (windows.read) {
    case 1: return convolve_as<kGroupingOf<1>, 1>(windows, weights, kernel_taps, results);
    case 2: return convolve_as<kGroupingOf<2>, 2>(windows, weights, kernel_taps, results);
    case 4: return convolve_as<kGroupingOf<4>, 4>(windows, weights, kernel_taps, results);
    case 8: return convolve_as<kGroupingOf<8>, 8>(windows, weights, kernel_taps, results);
    default: return convolve_as<Grouping::one, kBlockLanes>(windows, weights, kernel_taps, results);
  }
}

/// A term is a tap and a member of the group. Nine suit a kernel of 3 by 3.
constexpr std::int64_t kTerms = 9;

template <Grouping Kind, bool Pairs>
void add_gradient_as(const BlockWindows& windows, const float* cotangents, std::int64_t cotangent_step,
                     float* kernel) {
  const std::int64_t terms = std::ssize(windows.taps) * windows.read;
  const std::int64_t channels = windows.written_channels;
  const std::span pixels = windows.pixels;
  Prefetcher prefetcher(windows, ceil_div(channels, kLanes) * ceil_div(terms, kTerms));
  for (std::int64_t channel = 0; channel < channels; channel += kLanes) {
    const GroupReader<Kind> reader(windows, channel);
    const float* const own = cotangents + channel / kBlockLanes * cotangent_step + channel % kBlockLanes;
    for (std::int64_t first = 0, tap = 0, member = 0; first < terms; first += kTerms) {
      prefetcher.take_turn();
      std::array<const float*, kTerms> starts;
      std::array<decltype(reader.lanes_of(0)), kTerms> lanes;
      std::array<Vec, kTerms> sums;
      HWY_UNROLL(9)
      for (std::int64_t at = 0; at < kTerms; ++at) {
        starts[at] = reader.start + windows.taps[tap].offset + reader.offset_of(member);
        lanes[at] = reader.lanes_of(member);
        sums[at] = splat(0);
        if (first + at + 1 < terms && ++member == windows.read) {
          member = 0;
          ++tap;
        }
      }
      for (const float* next = own; const PixelPlace pixel : pixels) {
        const Vec cotangent = hn::LoadU(kFloats, std::exchange(next, next + kBlockLanes));
        HWY_UNROLL(9)
        for (std::int64_t at = 0; at < kTerms; ++at)
          sums[at] =
              multiply_add<Pairs>(reader.load(starts[at] + pixel.window, lanes[at]), cotangent, sums[at]);
      }
      HWY_UNROLL(9)
      for (std::int64_t at = 0; at < kTerms; ++at) {
        if (first + at >= terms) break;
        float* const to = kernel + (first + at) * channels + channel;
        const auto count = static_cast<std::size_t>(channels - channel);
        const Vec total = hn::Add(load_floats(kFloats, to, count), sums[at]);
        count >= kLanes ? hn::StoreU(total, kFloats, to) : hn::StoreN(total, kFloats, to, count);
      }
    }
  }
}

template <bool Pairs>
auto gradient_for(std::int64_t read) {
  if (read == 1) return add_gradient_as<Grouping::lanes, Pairs>;
  return read < kLanes ? add_gradient_as<Grouping::several, Pairs> : add_gradient_as<Grouping::one, Pairs>;
}

void add_kernel_gradient_with(const BlockWindows& windows, const float* cotangents,
                              std::int64_t cotangent_step, float* kernel) {
  (windows.of_pairs ? gradient_for<true> : gradient_for<false>)(windows.read)(windows, cotangents,
                                                                              cotangent_step, kernel);
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(copy_to_blocks_with);
HWY_EXPORT(convolve_blocks_with);
HWY_EXPORT(add_kernel_gradient_with);

void copy_to_blocks(const View& tensor, const Excerpt& excerpt, float* blocks, std::int64_t block_step) {
  HWY_DYNAMIC_DISPATCH(copy_to_blocks_with)(tensor, excerpt, blocks, block_step);
}

void convolve_blocks(const BlockWindows& windows, const float* weights, std::int64_t kernel_taps,
                     float* results) {
  HWY_DYNAMIC_DISPATCH(convolve_blocks_with)(windows, weights, kernel_taps, results);
}

void add_kernel_gradient(const BlockWindows& windows, const float* cotangents, std::int64_t cotangent_step,
                         float* kernel) {
  HWY_DYNAMIC_DISPATCH(add_kernel_gradient_with)(windows, cotangents, cotangent_step, kernel);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
