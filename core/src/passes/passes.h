// The passes, in the order in which they run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "lockstep/detail/program.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep::detail::inline libcore {

/// Merges common subexpressions, folds constants, and moves zero padding into the convolutions after it.
Graph simplify(const Graph& graph);

/// The values that follow from fixed leaves and constants alone. Empty if no leaf is fixed.
std::set<ValueId> fixed_values(const Graph& graph, const FixedLeaves& leaves);

/// Moves a fixed normalisation, such as a trained batch norm, into the weights of the product before it.
Graph fold_normalization(const Graph& graph, const FixedLeaves& leaves);

/// Mixed precision: the operands of the network's products, and the activations that the backward pass reads,
/// are rounded to bfloat16 and stored so.
Graph round_activations(const Graph& graph);

/// Has every op on 16-bit tensors work on float32, between casts of its own.
Graph widen_arithmetic(const Graph& graph);

struct LocalGraph {
  /// Its outputs start with those of the global graph. Of a shared or partitioned variable it updates this
  /// rank's part, or publishes that on the way.
  Graph graph;
  bool writes_shared_memory = false;  ///< other than by publishing
};

/// Turns the graph of the global batch into this rank's graph, with B bound and collectives inserted.
/// Which collectives there are, and their order, is the same on all ranks.
LocalGraph distribute(const Graph& graph, std::int64_t batch, const Target& target,
                      const VariableLayout& layout, std::vector<Fallback>& fallbacks);

struct PlacedGraph {
  Graph graph;
  std::unordered_map<std::uint64_t, Backend*> backends;  ///< by node serial

  Backend* backend_of(const Node& node) const { return backends.at(node.serial); }
};

/// Expands the fused ops that the device lacks, gives each node a back end, and adds copies between them.
/// Outputs end on the host and updates on their variables' devices, none of them in the memory of a leaf.
PlacedGraph place(const Graph& graph, const Target& target, const VariableLayout& layout,
                  std::vector<Fallback>& fallbacks);

struct PlacedStep : Step {
  Backend* backend = nullptr;
  bool once = false;  ///< it is in the prologue, which comes before all other steps
};

std::vector<PlacedStep> lower(const PlacedGraph& placed, const Target& target);

/// A piece of memory, and the steps between which it is in use.
struct Block {
  Backend* backend = nullptr;
  std::size_t bytes = 0;
  int first_step = -1, last_step = -1;
  const Node* leaf = nullptr;  ///< if it is the memory of an input, a constant or a variable's old value
  std::string variable;        ///< if it is a variable's new value, written straight into the store
  std::size_t offset = 0;      ///< otherwise, its place in the back end's arena
  bool kept = false;  ///< the prologue hands it on to every run, so it is the plan's own and in no arena

  bool in_arena() const { return leaf == nullptr && variable.empty() && !kept; }
};

struct MemoryPlan {
  std::vector<Block> blocks;
  std::map<ValueId, int> block_of;
  std::vector<std::optional<int>> scratch_of_step;
  std::map<Backend*, std::size_t> arena_bytes;
};

/// An update that cannot be written straight into the store waits in the arena until the last step has run.
MemoryPlan plan_memory(const PlacedGraph& placed, const std::vector<PlacedStep>& steps, bool reuse);

}  // namespace lockstep::detail::inline libcore
