// The models that the self-test trains, on noise.
#pragma once

#include <functional>

#include "lockstep/estimator.h"

namespace lockstep::detail::inline libjobs {

struct Workload {
  std::function<Estimator(RunConfig)> model;
  std::function<Dataset()> data;
};

Workload classifier_workload(const Dims& units, std::int64_t side, std::int64_t batch,
                             const Optimizer& optimizer);

struct GanSizes {
  std::int64_t side, generator, discriminator, batch;
};
Workload gan_workload(GanSizes sizes, const Optimizer& optimizer);

/// ResNet-50 with two blocks in each stage, which has every shape of its convolutions.
struct ResnetSizes {
  std::int64_t side, width, stages, classes, batch;
};
Workload resnet_workload(ResnetSizes sizes, const Optimizer& optimizer);

/// GPT-2 with two blocks.
struct TransformerSizes {
  std::int64_t length, heads, depth, tokens, batch;
};
Workload transformer_workload(TransformerSizes sizes, const Optimizer& optimizer);

}  // namespace lockstep::detail::inline libjobs
