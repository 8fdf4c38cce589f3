// Sums and maxima over adjacent axes, where no fused loop takes them.

#include <algorithm>
#include <cmath>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::cpu {
namespace {

template <class Combine>
Kernel reduction_kernel(AxisSplit split, int threads, Combine combine) {
  const int parts = threads_for(split.outer * split.extent * split.inner, threads);
  return [split, parts, combine](const KernelArgs& args) {
    parallel_ranges(split.outer, parts, [&](int /*part*/, std::int64_t begin, std::int64_t end) {
      constexpr std::int64_t kBlock = 256;
      std::array<double, kBlock> results;
      for (std::int64_t outer = begin; outer < end; ++outer) {
        for (std::int64_t first = 0; first < split.inner; first += kBlock) {
          const std::int64_t width = std::min(kBlock, split.inner - first);
          const float* row = args.inputs[0].as<float>() + outer * split.extent * split.inner + first;
          std::copy_n(row, width, results.begin());
          for (std::int64_t step = 1; step < split.extent; ++step) {
            row += split.inner;
            std::transform(results.begin(), results.begin() + width, row, results.begin(), combine);
          }
          std::transform(results.begin(), results.begin() + width,
                         args.outputs[0].as<float>() + outer * split.inner + first, convert<float, double>);
        }
      }
    });
  };
}

}  // namespace

std::optional<Step> reduction_step(const NodePtr& node, int threads) {
  const Reduction& op = *node->op_as<Reduction>();
  const std::int64_t count = std::ssize(op.axes);
  if (op.combiner() == Combiner::moments || op.axes.back() - op.axes.front() + 1 != count)
    return std::nullopt;
  const AxisSplit split = split_around(dims_of(node->inputs[0].shape()), op.axes.front(), count);
  Step step = reference_step(node);
  step.implementation = "OpenMP";
  step.kernel = op.combiner() == Combiner::sum ? reduction_kernel(split, threads, std::plus())
                                               : reduction_kernel(split, threads, [](double a, double b) {
                                                   return std::isnan(b) ? b : std::max(a, b);
                                                 });
  return step;
}

}  // namespace lockstep::detail::cpu
