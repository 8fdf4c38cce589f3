// Max pooling, in loops over blocks of channels that the compiler vectorises.

#include "lockstep/detail/ops/pooling.h"

#include <algorithm>
#include <cmath>

#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

constexpr std::int64_t kPoolBlock = 64;

/// Some adjacent channels of one result pixel.
struct PoolBlock {
  std::int64_t pixel, first, count;
};

struct Peaks {
  std::array<float, kPoolBlock> values;
  std::array<std::int32_t, kPoolBlock> taps;
};

class MaxPoolKernel {
 public:
  MaxPoolKernel(const Window& window, const KernelArgs& args)
      : window_(window),
        channels_(args.inputs[0].dims[3]),
        images_(args.inputs[0].as<float>()),
        values_(args.inputs[1].as<float>()),
        out_(args.outputs[0].as<float>()) {}

  void pool(std::int64_t image) const {
    for_each_block(image, [&](const PoolBlock& block) {
      const Peaks peaks = find_peaks(block);
      float* to = out_ + block.pixel * channels_ + block.first;
      if (values_ == images_) {
        std::copy_n(peaks.values.begin(), block.count, to);
        return;
      }
      window_.for_each_tap_of(block.pixel, [&](std::int64_t pixel, std::int64_t tap) {
        const float* from = values_ + pixel * channels_ + block.first;
        for (std::int64_t at = 0; at < block.count; ++at) {
          if (peaks.taps[at] == tap) to[at] = from[at];
        }
      });
    });
  }

  void unpool(std::int64_t image) const {
    const std::int64_t image_size = element_count(window_.image) * channels_;
    std::fill_n(out_ + image * image_size, image_size, 0);
    for_each_block(image, [&](const PoolBlock& block) {
      const Peaks peaks = find_peaks(block);
      const float* from = values_ + block.pixel * channels_ + block.first;
      window_.for_each_tap_of(block.pixel, [&](std::int64_t pixel, std::int64_t tap) {
        float* to = out_ + pixel * channels_ + block.first;
        const auto tap32 = static_cast<std::int32_t>(tap);
#pragma omp simd
        for (std::int64_t at = 0; at < block.count; ++at) {
          const float value = from[at];
          to[at] += peaks.taps[at] == tap32 ? value : 0;
        }
      });
    });
  }

 private:
  void for_each_block(std::int64_t image, const auto& visit) const {
    const std::int64_t pixels = element_count(window_.result);
    for (std::int64_t pixel = image * pixels; pixel < (image + 1) * pixels; ++pixel) {
      for (std::int64_t first = 0; first < channels_; first += kPoolBlock)
        visit(PoolBlock{pixel, first, std::min(kPoolBlock, channels_ - first)});
    }
  }

  Peaks find_peaks(const PoolBlock& block) const {
    Peaks peaks;
    bool started = false;
    window_.for_each_tap_of(block.pixel, [&](std::int64_t pixel, std::int64_t tap) {
      const float* cells = images_ + pixel * channels_ + block.first;
      const auto tap32 = static_cast<std::int32_t>(tap);
      if (!std::exchange(started, true)) {
        std::copy_n(cells, block.count, peaks.values.begin());
        std::fill_n(peaks.taps.begin(), block.count, tap32);
        return;
      }
#pragma omp simd
      for (std::int64_t at = 0; at < block.count; ++at) {
        const float cell = cells[at];
        const float best = peaks.values[at];
        const std::int32_t best_tap = peaks.taps[at];
        const bool higher = (static_cast<int>(cell > best) | static_cast<int>(std::isnan(cell))) != 0;
        peaks.values[at] = higher ? cell : best;
        peaks.taps[at] = higher ? tap32 : best_tap;
      }
    });
    return peaks;
  }

  const Window& window_;
  std::int64_t channels_;
  const float* images_;
  const float* values_;
  float* out_;
};

}  // namespace

Step pooling_step(const NodePtr& node, int threads) {
  const MaxPoolOp& op = *node->op_as<MaxPoolOp>();
  const Dims images = dims_of(node->inputs[0].shape());
  Step step = reference_step(node);
  step.implementation = "C++";
  step.kernel = [window = op.window, route = op.pools() ? &MaxPoolKernel::pool : &MaxPoolKernel::unpool,
                 count = images[0],
                 parts = threads_for(element_count(images), threads)](const KernelArgs& args) {
    const MaxPoolKernel router(window, args);
    parallel_ranges(count, parts, [&](int /*part*/, std::int64_t begin, std::int64_t end) {
      for (std::int64_t image = begin; image < end; ++image) (router.*route)(image);
    });
  };
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu
