#pragma once

#include "compiler/passes.h"

namespace lockstep::detail::inline libcore {

/// What the passes make of a graph, for one batch size on one rank.
struct Compiled {
  PlacedGraph placed;
  std::vector<PlacedStep> steps;
  MemoryPlan memory;
  std::vector<Fallback> fallbacks;
  std::size_t outputs = 0;  ///< the caller's outputs are the first this many of `placed`
  bool writes_shared_memory = false;
};

/// Runs the passes. The result of each is verified, and dumped if the options say so.
Compiled compile(const Graph& graph, std::int64_t batch, const Target& target,
                 const VariableLayout& layout = {});

PlanReport report_of(const Compiled& compiled);

}  // namespace lockstep::detail::inline libcore
