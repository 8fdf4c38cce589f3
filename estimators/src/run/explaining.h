#pragma once

#include "lockstep/explanation.h"
#include "run/session.h"

namespace lockstep::detail {

struct ExplainedStep {
  std::string mode;
  std::vector<LayerRecord> layers;
  std::int64_t batch = 0;
  Rank rank;
  PlanReport plan;                 ///< of `rank`
  std::vector<double> rank_flops;  ///< of every rank
  double single_rank_flops = 0;
  Graph graph = Graph();
};

Explanation explain(ExplainedStep step, const Graph& graph, const std::vector<ModelInput>& inputs,
                    Target target, const ExplainOptions& options);

}  // namespace lockstep::detail
