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

/// Marks the products whose operands a GPU may round: the network's, and not those of metrics, optimizers,
/// initializers or the steps of a scan.
Graph allow_rounding(const Graph& graph);

/// Mixed precision: rounds the operands of the network's products to bfloat16, and stores the activations
/// that the backward pass reads in bfloat16.
Graph round_activations(const Graph& graph);

/// Makes every op on 16-bit tensors compute in float32, with its own casts before and after.
Graph widen_arithmetic(const Graph& graph);
/// The 16-bit tensor of which `tensor` is the float32 form, or else `tensor`.
Tensor stored_form(const Tensor& tensor);

/// Turns each floating-point sum over the batch into a BatchSum, and each sum of all of another tensor's
/// elements into an exact one. It changes nothing unless the split has a fixed order.
Graph order_sums(const Graph& graph, const BatchSplit& split);

struct LocalGraph {
  /// The outputs start with the global graph's outputs. For a shared or partitioned variable, the graph
  /// updates or publishes only this rank's part.
  Graph graph;
  bool writes_shared_memory = false;  ///< whether an update writes shared memory without publish()
};

/// Turns the graph of the global batch into this rank's graph, with B bound and collectives inserted. All
/// ranks get the same collectives in the same order.
LocalGraph distribute(const Graph& graph, const BatchSplit& split, const Target& target,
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
  bool once = false;  ///< in the prologue, which comes before all other steps
};

std::vector<PlacedStep> lower(const PlacedGraph& placed, const Target& target);

/// A piece of memory, and the steps between which it is in use.
struct Block {
  Backend* backend = nullptr;
  std::size_t bytes = 0;
  int first_step = -1, last_step = -1;
  const Node* leaf = nullptr;  ///< set for an input, a constant or a variable's old value
  std::string variable;        ///< set for a variable's new value that is written straight into the store
  std::size_t offset = 0;      ///< in the back end's arena, if in_arena()
  bool kept = false;           ///< a prologue result; the plan owns its memory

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
