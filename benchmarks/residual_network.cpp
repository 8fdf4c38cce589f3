// What recomputation and mixed precision do to the arena and the step time of a deep residual network. The
// variants take turns, so that the machine's drift cancels in the ratios.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/trace.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/distributed.h"
#include "lockstep/layers.h"
#include "lockstep/losses.h"
#include "lockstep/optimizers.h"
#include "lockstep/recompute.h"

namespace lockstep {
namespace {

constexpr std::int64_t kBlocks = 32, kBatch = 32, kSide = 32, kChannels = 32, kRounds = 5;

Tensor convolve_and_normalize(const Scope& scope, const Tensor& x) {
  return layers::batch_norm(
      scope,
      layers::conv2d(scope, x,
                     {.filters = kChannels, .kernel_size = 3, .padding = Padding::same, .use_bias = false}));
}

/// `recomputed_together` blocks go into each call of recompute(); 0 recomputes nothing.
Tensor loss_of(const Scope& root, std::int64_t recomputed_together) {
  Tensor x =
      relu(convolve_and_normalize(root, random_normal(root.random(), {Dim::batch(), kSide, kSide, 3})));
  const auto blocks = [&](const Scope& scope) {
    Tensor y = x;
    for (std::int64_t index = 0; index < std::max<std::int64_t>(recomputed_together, 1); ++index)
      y = relu(y + convolve_and_normalize(scope, relu(convolve_and_normalize(scope, y))));
    return y;
  };
  for (std::int64_t done = 0; done < kBlocks; done += std::max<std::int64_t>(recomputed_together, 1))
    x = recomputed_together > 0 ? recompute(root, blocks) : blocks(root);
  const Tensor labels = cast(random_uniform(root.random(), {Dim::batch()}) * 10, DType::int64);
  return mean(losses::sparse_categorical_crossentropy(
      labels, layers::dense(root, mean(x, {1, 2}), {.units = 10}), true));
}

class Variant {
 public:
  Variant(const char* label, std::int64_t recomputed_together, bool mixed) : name(label) {
    const auto trace = std::make_shared<detail::Trace>(Mode::train);
    const Scope root = trace->root();
    const Tensor loss = loss_of(root, recomputed_together);
    optimizers::adam().minimize(root.in("optimizer"), loss, root.variables());

    const detail::Target target =
        detail::make_target("cpu", single_process()->thread_share(), {},
                            {.precision = mixed ? Precision::mixed_bfloat16 : Precision::float32});
    const auto store = std::make_shared<detail::VariableStore>(target.device);
    const detail::Graph start = trace->initialization();
    for (const auto& [variable, value] : start.updates()) store->declare(variable, detail::type_of(value));
    detail::Program(start, {detail::kClockInput}, target, store).run(1, std::array{&clock_}, nullptr);
    step_ = std::make_unique<detail::Program>(detail::Graph({loss}, trace->updates()),
                                              std::vector<std::string>{detail::kClockInput}, target, store);
    megabytes = static_cast<double>(step_->compile(kBatch).arena_bytes) / 1e6;
  }

  void take_step() {
    const auto start = std::chrono::steady_clock::now();
    step_->run(kBatch, std::array{&clock_}, nullptr);
    times_.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }

  double median_ms() {
    std::ranges::sort(times_);
    return times_[times_.size() / 2];
  }

  const char* name;
  double megabytes = 0;

 private:
  const Array clock_ = detail::clock_value(0, 0, 0);
  std::unique_ptr<detail::Program> step_;
  std::vector<double> times_;
};

}  // namespace
}  // namespace lockstep

int main() {
  using lockstep::Variant;
  std::array variants = {Variant("float32", 0, false), Variant("each block recomputed", 1, false),
                         Variant("pairs of blocks recomputed", 2, false), Variant("mixed precision", 0, true),
                         Variant("both, in pairs", 2, true)};
  for (int round = 0; round < lockstep::kRounds; ++round)
    std::ranges::for_each(variants, &Variant::take_step);
  std::puts("| Variant | Arena, MB | Of float32's | Step, ms | Of float32's |\n|---|---|---|---|---|");
  for (Variant& variant : variants) {
    std::printf("| %s | %.0f | %.0f%% | %.0f | %.2f× |\n", variant.name, variant.megabytes,
                100 * variant.megabytes / variants[0].megabytes, variant.median_ms(),
                variant.median_ms() / variants[0].median_ms());
  }
}
