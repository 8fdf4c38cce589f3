#include "lockstep/detail/text.h"
#include "ops/exchanges.h"
#include "ops/transfers.h"
#include "passes/passes.h"
#include "scan_step.h"

namespace lockstep::detail {
namespace {

Step transfer_step(const NodePtr& node, Backend* from, Backend* to, const Backend* host) {
  Step step = reference_step(node);
  step.implementation = cat(from->name(), " to ", to->name());
  step.kernel = [from, to, host](const KernelArgs& args) {
    const View& in = args.inputs[0];
    const View& out = args.outputs[0];
    if (from == to) {
      to->copy(in.data, out.data, in.bytes());
    } else if (from == host) {
      to->upload({in.data, in.bytes()}, out.data);
    } else {
      from->download(in.data, {out.data, out.bytes()});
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

std::vector<PlacedRegion> cut_into_regions(const PlacedGraph& placed, bool fuse) {
  std::vector<PlacedRegion> regions;
  std::unordered_map<const Node*, std::size_t> region_of;
  const auto read = [&](const Tensors& tensors, std::size_t reader) {
    for (const Tensor& tensor : tensors) {
      const auto maker = region_of.find(&Node::of(tensor));
      if (maker != region_of.end() && maker->second != reader) regions[maker->second].exported.insert(tensor);
    }
  };
  for (const NodePtr& node : placed.graph.nodes()) {
    if (node->op->kind() == OpKind::leaf) continue;
    Backend* backend = placed.backend_of(*node);
    if (regions.empty() || regions.back().backend != backend || stands_alone(*node) ||
        stands_alone(*regions.back().nodes.back())) {
      regions.push_back({{.fuse = fuse}, backend});
    }
    regions.back().nodes.push_back(node);
    region_of[node.get()] = regions.size() - 1;
    read(node->inputs, regions.size() - 1);
  }
  read(placed.graph.results(), regions.size());
  return regions;
}

}  // namespace

std::vector<PlacedStep> lower(const PlacedGraph& placed, const Target& target) {
  std::vector<PlacedStep> steps;
  for (const PlacedRegion& region : cut_into_regions(placed, target.options.fuse)) {
    const NodePtr& first = region.nodes.front();
    if (is_transfer(*first)) {
      Backend* from = placed.backend_of(Node::of(first->inputs[0]));
      steps.push_back({transfer_step(first, from, region.backend, target.host.get()), region.backend});
      continue;
    }
    if (first->op->kind() == OpKind::loop) {
      const auto& backend = region.backend == target.device.get() ? target.device : target.host;
      steps.push_back({scan_step(first, region.exported, backend, target.options), region.backend});
      continue;
    }
    for (Step& step : region.backend->lower(region)) steps.push_back({std::move(step), region.backend});
  }
  return steps;
}

}  // namespace lockstep::detail
