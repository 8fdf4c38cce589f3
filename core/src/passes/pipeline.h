#pragma once

#include "passes/passes.h"

namespace lockstep::detail {

/// What the passes make of a graph, for one batch size on one rank.
struct Compiled {
  PlacedGraph placed;
  std::vector<PlacedStep> steps;
  MemoryPlan memory;
  std::vector<Fallback> fallbacks;
};

/// Runs the passes. The result of each is verified, and dumped if the options say so.
Compiled compile(const Graph& graph, std::int64_t batch, const Target& target);

PlanReport report_of(const Compiled& compiled);

}  // namespace lockstep::detail
