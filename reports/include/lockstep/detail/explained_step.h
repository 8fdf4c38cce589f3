#pragma once

#include "lockstep/detail/program.h"
#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline libreports {

/// The data behind an Explanation.
struct ExplainedStep {
  std::string mode;
  std::vector<LayerRecord> layers;
  std::int64_t batch = 0, own_rows = 0;
  Rank rank;
  PlanReport plan;                 ///< of `rank`
  std::vector<double> rank_flops;  ///< of every rank
  double single_rank_flops = 0;
  Graph graph = Graph();
};

}  // namespace lockstep::detail::inline libreports
