// Resizing and its gradient in one pass: a row is mixed from rows, and then each of its pixels from pixels.

#include "lockstep/detail/ops/resize.h"

#include "cpu/halves.h"
#include "cpu/kernels.h"
#include "cpu/line_filter.h"
#include "cpu/parallel.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// One for each element that the op writes along an axis.
std::vector<LineFilter> filters_of(const Resize& op, int axis) {
  const ResizeTaps taps(op.source[axis], op.size[axis], op.options());
  std::vector<LineFilter> filters((op.transposed ? op.source : op.size)[axis]);
  for (std::int64_t at = 0; at < std::ssize(taps.weights); ++at) {
    const auto weight = static_cast<float>(taps.weights[at]);
    const std::int64_t from = taps.positions[at];
    const std::int64_t to = at / taps.taps;
    if (weight != 0) filters[op.transposed ? from : to].push_back({op.transposed ? to : from, weight});
  }
  return filters;
}

}  // namespace

Step resize_step(const StoredProduct& stored, int threads) {
  const Resize& op = *stored.product->op_as<Resize>();
  const Dims from = dims_of(stored.inputs[0].shape());
  const Dims to = dims_of(stored.outputs[0].shape());
  const std::int64_t read = from[2] * from[3];
  const std::int64_t written = to[2] * to[3];
  const std::int64_t floats = ceil_div(read + written, 16) * 16;
  const int parts = threads_for(element_count(from) + element_count(to), threads);
  const auto kernel = [=, down = filters_of(op, 0), across = filters_of(op, 1)](const KernelArgs& args) {
    const View& input = args.inputs[0];
    const View& output = args.outputs[0];
    parallel_ranges(to[0] * to[1], parts, [&](int part, std::int64_t begin, std::int64_t end) {
      float* const mixed = reinterpret_cast<float*>(args.scratch) + part * floats;
      for (std::int64_t row = begin; row < end; ++row) {
        const std::byte* const image = input.data + row / to[1] * (input.bytes() / from[0]);
        float* const out = is_half(output.dtype) ? mixed + read : output.as<float>() + row * written;
        filter_lines(std::span(down).subspan(row % to[1], 1), {input.dtype, image, read}, mixed);
        filter_lines(across, {DType::float32, reinterpret_cast<std::byte*>(mixed), from[3]}, out);
        if (is_half(output.dtype))
          to_half({out, static_cast<std::size_t>(written)}, output.dtype, output.data + 2 * row * written);
      }
    });
  };
  return stored.complete({.name = std::string(op.name()),
                          .implementation = cat("Highway ", simd_name()),
                          .inputs = stored.inputs,
                          .kernel = kernel,
                          .scratch_bytes = parts * floats * sizeof(float)},
                         {});
}

}  // namespace lockstep::detail::inline libaccel::cpu
