#include "lockstep/detail/ops/random.h"

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/random_numbers.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {

Step random_step(const NodePtr& node, int threads) {
  const auto* op = node->op_as<RandomDraw>();
  Step step = reference_step(node);
  step.implementation = cat("Highway ", simd_name());
  step.kernel = [op, threads](const KernelArgs& args) {
    const RandomDraw::Start start = op->start(args.inputs[0]);
    const std::span out(args.outputs[0].as<float>(), args.outputs[0].size());
    parallel_ranges(std::ssize(out), threads_for(std::ssize(out), threads),
                    [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                      (op->normal ? fill_normal : fill_uniform)(start.key, start.element + begin,
                                                                out.subspan(begin, end - begin));
                    });
  };
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu
