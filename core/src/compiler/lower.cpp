#include <algorithm>

#include "compiler/passes.h"
#include "compiler/scan_step.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "ops/exchanges.h"
#include "ops/transfers.h"

namespace lockstep::detail::inline libcore {
namespace {

Step transfer_step(const NodePtr& node, Backend* from, Backend* to, const Backend* host, bool is_read) {
  Step step = reference_step(node);
  step.implementation = cat(from->name(), " to ", to->name());
  step.kernel = [from, to, host, is_read](const KernelArgs& args) {
    const View& in = args.inputs[0];
    const View& out = args.outputs[0];
    if (from == to) {
      to->copy(in.data, out.data, in.bytes());
    } else if (from == host) {
      to->upload({in.data, in.bytes()}, out.data);
    } else if (is_read) {
      from->download(in.data, {out.data, out.bytes()});
    } else {
      from->start_download(in.data, {out.data, out.bytes()});
    }
  };
  return step;
}

struct PlacedRegion : Region {
  Backend* backend = nullptr;
};

bool stands_alone(const Node& node) {
  return is_transfer(node) || is_publication(node) || node.op->kind() == OpKind::loop;
}

/// Moves the uploads of the graph's inputs to the front, where they part no nodes that could fuse.
void upload_first(std::vector<NodePtr>& nodes, const PlacedGraph& placed) {
  std::set<const Node*> early;
  for (const NodePtr& node : nodes) {
    if (!is_transfer(*node) || placed.backend_of(*node) == placed.backend_of(Node::of(node->inputs[0])))
      continue;
    std::vector<const Node*> chain = {node.get(), &Node::of(node->inputs[0])};
    while (chain.back()->op->kind() == OpKind::view && chain.back()->inputs.size() == 1)
      chain.push_back(&Node::of(chain.back()->inputs[0]));
    if (chain.back()->op_as<Input>() != nullptr) early.insert(chain.begin(), chain.end());
  }
  std::ranges::stable_partition(nodes, [&](const NodePtr& node) { return early.contains(node.get()); });
}

/// What the nodes and the updates read, which leaves out the outputs.
std::set<ValueId> values_read(const Graph& graph) {
  std::set<ValueId> read;
  for (const NodePtr& node : graph.nodes()) read.insert(node->inputs.begin(), node->inputs.end());
  for (const Update& update : graph.updates()) read.insert(update.value);
  return read;
}

/// The nodes with fixed results come first, and share no region with the others.
std::vector<PlacedRegion> cut_into_regions(const PlacedGraph& placed, const std::set<ValueId>& fixed,
                                           const CompileOptions& options) {
  const auto is_fixed = [&](const NodePtr& node) {
    return !fixed.empty() && fixed.contains(node->output(0));
  };
  std::vector<NodePtr> nodes = placed.graph.nodes();
  upload_first(nodes, placed);
  std::ranges::stable_partition(nodes, is_fixed);
  std::vector<PlacedRegion> regions;
  std::unordered_map<const Node*, std::size_t> region_of;
  const auto read = [&](const Tensors& tensors, std::size_t reader) {
    for (const Tensor& tensor : tensors) {
      if (reader < regions.size() && fixed.contains(tensor)) regions[reader].fixed.insert(tensor);
      const auto maker = region_of.find(&Node::of(tensor));
      if (maker != region_of.end() && maker->second != reader) regions[maker->second].exported.insert(tensor);
    }
  };
  for (const NodePtr& node : nodes) {
    if (node->op->kind() == OpKind::leaf) continue;
    Backend* backend = placed.backend_of(*node);
    if (regions.empty() || regions.back().backend != backend || stands_alone(*node) ||
        stands_alone(*regions.back().nodes.back()) ||
        is_fixed(node) != is_fixed(regions.back().nodes.back())) {
      regions.push_back({{.fuse = options.switches.fuse, .winograd = options.switches.winograd}, backend});
    }
    regions.back().nodes.push_back(node);
    region_of[node.get()] = regions.size() - 1;
    read(node->inputs, regions.size() - 1);
  }
  read(placed.graph.results(), regions.size());
  return regions;
}

/// The prologue has the steps of fixed nodes, and those that a back end added to put them in its own layouts.
void gather_prologue(std::vector<PlacedStep>& steps, std::set<ValueId> fixed) {
  if (fixed.empty()) return;
  const auto is_fixed = [&](const Tensor& tensor) { return fixed.contains(tensor); };
  for (PlacedStep& step : steps) {
    step.once =
        std::ranges::all_of(step.inputs, is_fixed) &&
        std::ranges::all_of(step.nodes, [&](const NodePtr& node) { return is_fixed(node->output(0)); });
    if (step.once) fixed.insert(step.outputs.begin(), step.outputs.end());
  }
  std::ranges::stable_partition(steps, &PlacedStep::once);
}

}  // namespace

std::vector<PlacedStep> lower(const PlacedGraph& placed, const Target& target) {
  const std::set<ValueId> fixed = fixed_values(placed.graph, target.fixed);
  const std::set<ValueId> read = values_read(placed.graph);
  std::vector<PlacedStep> steps;
  for (const PlacedRegion& region : cut_into_regions(placed, fixed, target.options)) {
    const NodePtr& first = region.nodes.front();
    if (is_transfer(*first)) {
      Backend* from = placed.backend_of(Node::of(first->inputs[0]));
      steps.push_back(
          {transfer_step(first, from, region.backend, target.host.get(), read.contains(first->output(0))),
           region.backend});
      continue;
    }
    if (first->op->kind() == OpKind::loop) {
      const auto backend =
          region.backend == target.host.get() ? target.host : target.shard(first->origin.device);
      steps.push_back({scan_step(first, region.exported, backend, target.options), region.backend});
      continue;
    }
    for (Step& step : region.backend->lower(region)) steps.push_back({std::move(step), region.backend});
  }
  gather_prologue(steps, fixed);
  return steps;
}

}  // namespace lockstep::detail::inline libcore
