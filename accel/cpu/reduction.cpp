// Reductions that no fused loop takes.

#include <algorithm>
#include <cmath>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/row_reductions.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/reductions.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

constexpr std::int64_t kBlock = 256;
using Totals = std::array<double, kBlock>;

/// Neighbouring results, and the rows of the input that go into them.
struct Block {
  const float* input;
  std::int64_t rows, row_step, width;
  std::int64_t first_result;

  /// totals[column] = combine(totals[column], value, column) for each row from `first` on.
  void fold(std::int64_t first, Totals& totals, const auto& combine) const {
    for (std::int64_t row = first; row < rows; ++row) {
      const float* const values = input + row * row_step;
      for (std::int64_t at = 0; at < width; ++at) totals[at] = combine(totals[at], values[at], at);
    }
  }
  Totals folded(const auto& combine) const {
    Totals totals;
    std::copy_n(input, width, totals.begin());
    fold(1, totals, [&](double total, double value, std::int64_t /*at*/) { return combine(total, value); });
    return totals;
  }
  void store(const Totals& totals, const View& output) const {
    std::transform(totals.begin(), totals.begin() + width, output.as<float>() + first_result,
                   convert<float, double>);
  }
};

void reduce_by_sum(const Block& block, std::span<const View> outputs) {
  block.store(block.folded(std::plus()), outputs[0]);
}

void reduce_by_max(const Block& block, std::span<const View> outputs) {
  block.store(block.folded([](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }),
              outputs[0]);
}

void reduce_to_moments(const Block& block, std::span<const View> outputs) {
  const auto average = [&](Totals& totals) {
    for (double& total : std::span(totals).first(block.width)) total /= static_cast<double>(block.rows);
  };
  Totals mean = block.folded(std::plus());
  average(mean);
  Totals variance{};
  block.fold(0, variance, [&](double total, double value, std::int64_t at) {
    return total + (value - mean[at]) * (value - mean[at]);
  });
  average(variance);
  block.store(mean, outputs[0]);
  block.store(variance, outputs[1]);
}

}  // namespace

Step sum_by_grain_step(const NodePtr& node) {
  const Dims dims = dims_of(node->inputs[0].shape());
  const SummedRows summed = SummedRows::of(*node, dims[0]);
  const std::size_t bytes = byte_size(node->types[0]);
  Step step = reference_step(node);
  for (const SumOrder& grains : summed.results)
    step.scratch_bytes = std::max(step.scratch_bytes, stack_height(grains) * bytes);
  step.kernel = [=, sum = node->op, grain_dims = dims](const KernelArgs& args) mutable {
    const View& x = args.inputs[0];
    for (std::size_t result = 0; result < summed.results.size(); ++result) {
      View top = args.outputs[result];
      top.data = args.scratch;
      for (const Addend& grain : summed.results[result]) {
        grain_dims[0] = grain.range.size();
        const View rows{x.dtype, grain_dims, x.data + grain.range.begin * (x.bytes() / dims[0])};
        static_cast<const BatchSum&>(*sum).op().evaluate({{&rows, 1}, {&top, 1}});
        for (int merge = 0; merge < grain.merges; ++merge, top.data -= bytes)
          combine(top.data - bytes, top.data, top.data - bytes, top.size(), {x.dtype});
        top.data += bytes;
      }
      std::copy_n(args.scratch, bytes, args.outputs[result].data);
    }
  };
  return step;
}

std::optional<Step> reduction_step(const NodePtr& node, int threads) {
  const Reduction& op = *node->op_as<Reduction>();
  const std::int64_t count = std::ssize(op.axes);
  if (count == 0 || op.axes.back() - op.axes.front() + 1 != count) return std::nullopt;
  const AxisSplit split = split_around(dims_of(node->inputs[0].shape()), op.axes.front(), count);
  const int parts = threads_for(split.outer * split.extent * split.inner, threads);
  const auto reduce = op.combiner() == Combiner::sum   ? reduce_by_sum
                      : op.combiner() == Combiner::max ? reduce_by_max
                                                       : reduce_to_moments;
  Step step = reference_step(node);
  step.implementation = "C++";
  if (op.axes.back() == node->inputs[0].rank() - 1 && op.combiner() != Combiner::moments) {
    step.implementation = cat("Highway ", simd_name());
    step.kernel = [split, parts, reduce_rows = op.combiner() == Combiner::sum ? sum_rows : max_rows](
                      const KernelArgs& args) {
      parallel_ranges(split.outer, parts, [&](int /*part*/, std::int64_t begin, std::int64_t end) {
        const auto rows = static_cast<std::size_t>(end - begin);
        reduce_rows({args.inputs[0].as<float>() + begin * split.extent, rows * split.extent},
                    {args.outputs[0].as<float>() + begin, rows});
      });
    };
    return step;
  }
  step.kernel = [split, parts, reduce](const KernelArgs& args) {
    parallel_ranges(split.outer, parts, [&](int /*part*/, std::int64_t begin, std::int64_t end) {
      for (std::int64_t outer = begin; outer < end; ++outer) {
        const float* const input = args.inputs[0].as<float>() + outer * split.extent * split.inner;
        for (std::int64_t first = 0; first < split.inner; first += kBlock) {
          reduce({input + first, split.extent, split.inner, std::min(kBlock, split.inner - first),
                  outer * split.inner + first},
                 args.outputs);
        }
      }
    });
  };
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu
