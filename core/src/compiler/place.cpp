#include <algorithm>

#include "compiler/passes.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "ops/transfers.h"

namespace lockstep::detail::inline libcore {
namespace {

/// The device that a node is meant for. Collectives stay with the job's own, which the communicator knows.
Backend* device_for(const Node& node, const Target& target) {
  return (node.op->kind() == OpKind::collective ? target.device : target.shard(node.origin.device)).get();
}

/// A node outside any layer, such as a residual sum, has no device scope. It takes its newest input's device.
Graph with_devices_inferred(const Graph& graph) {
  if (std::ranges::all_of(graph.nodes(), [](const NodePtr& node) { return node->origin.device.empty(); }))
    return graph;
  return rewrite(graph, [](const Node& node, Tensors inputs) {
    Origin origin = node.origin;
    std::uint64_t newest = 0;
    for (const Tensor& input : inputs) {
      const Node& maker = Node::of(input);
      if (!node.origin.layer.empty() || !node.origin.device.empty() || maker.op_as<Constant>()) continue;
      if (maker.serial > newest) origin.device = maker.origin.device;
      newest = std::max(newest, maker.serial);
    }
    const OriginGuard guard(std::move(origin));
    return detail::apply(node.op, std::move(inputs));
  });
}

Graph expand_unsupported(Graph graph, const Target& target) {
  const auto must_expand = [&](const Node& node) {
    return node.op->kind() == OpKind::fused && !device_for(node, target)->supports(node);
  };
  // An expansion may hold fused ops itself.
  while (std::ranges::any_of(graph.nodes(), [&](const NodePtr& node) { return must_expand(*node); })) {
    graph = rewrite(graph, [&](const Node& node, Tensors inputs) {
      if (!must_expand(node)) return detail::apply(node.op, std::move(inputs));
      Origin origin = node.origin;
      if (origin.fused_op.empty()) origin.fused_op = node.op->name();
      const OriginGuard guard(std::move(origin));
      return node.op->expand(inputs);
    });
  }
  return graph;
}

bool shares_memory_with_leaf(const Tensor& tensor) {
  const Node* node = &Node::of(tensor);
  while (node->op->kind() == OpKind::view) node = &Node::of(node->inputs[0]);
  return node->op->kind() == OpKind::leaf;
}

class Placer {
 public:
  Placer(const Target& target, const VariableLayout& layout, std::vector<Fallback>& fallbacks)
      : target_(target), host_(target.host.get()), layout_(layout), fallbacks_(fallbacks) {}

  PlacedGraph run(const Graph& graph) {
    const Graph body = rewrite(graph, [&](const Node& node, Tensors inputs) {
      Backend* backend = choose(node, inputs);
      for (Tensor& input : inputs) input = brought_to(backend, input);
      const Tensors outputs = detail::apply(node.op, std::move(inputs));
      put(outputs.front(), backend);
      return outputs;
    });
    Tensors outputs = body.outputs();
    std::vector<Update> updates = body.updates();
    for (Tensor& output : outputs) output = result_on(host_, output);
    for (Update& update : updates) update.value = result_on(home_of(update.variable), update.value);
    placed_.graph = Graph(std::move(outputs), std::move(updates));
    return std::move(placed_);
  }

 private:
  Backend* home_of(const std::string& variable) const {
    const auto shard = layout_.on_shards.find(variable);
    return (shard == layout_.on_shards.end() ? target_.device : shard->second).get();
  }

  Backend* choose(const Node& node, const Tensors& inputs) {
    if (const auto* stored = node.op_as<StoredValue>()) return home_of(stored->key);
    if (node.op->kind() == OpKind::leaf) return host_;
    if (node.op->kind() == OpKind::view) return placed_.backend_of(Node::of(inputs[0]));
    if (Backend* device = device_for(node, target_); device->supports(node)) return device;
    if (!host_->supports(node)) fail("no back end can run '", node.op->name(), "'");
    fallbacks_.push_back({Fallback::Kind::host, std::string(node.op->name()), node.origin.layer});
    return host_;
  }

  Tensor brought_to(Backend* backend, const Tensor& tensor) {
    const Node& node = Node::of(tensor);
    if (placed_.backend_of(node) == backend) return tensor;
    Tensor& copy = copies_[{tensor, backend}];
    if (copy) return copy;
    // A constant is uploaded once, with the plan. Two devices reach each other through the host.
    return copy = put(node.op_as<Constant>() ? detail::apply(node.op, {})[0]
                      : backend == host_     ? transfer(tensor)
                                             : transfer(brought_to(host_, tensor)),
                      backend);
  }

  Tensor result_on(Backend* backend, const Tensor& tensor) {
    const Tensor result = brought_to(backend, tensor);
    return shares_memory_with_leaf(result) ? put(transfer(result), backend) : result;
  }

  Tensor put(const Tensor& tensor, Backend* backend) {
    placed_.backends[Node::of(tensor).serial] = backend;
    return tensor;
  }

  const Target& target_;
  Backend* host_;
  const VariableLayout& layout_;
  std::vector<Fallback>& fallbacks_;
  PlacedGraph placed_{Graph(), {}};
  std::map<std::pair<ValueId, Backend*>, Tensor> copies_;
};

}  // namespace

std::shared_ptr<Backend> Target::shard(const std::string& name) const {
  if (name.empty() || !open_shard || name == device->name()) return device;
  return name == host->name() ? host : open_shard(name);
}

std::shared_ptr<Backend> Target::shard_of(const Node& node) const {
  return located(cat("layer '", node.origin.layer, '\''), [&] { return shard(node.origin.device); });
}

void Target::fit_grain_to(const Graph& graph) {
  if (std::ranges::any_of(graph.nodes(), [&](const NodePtr& node) { return shard_of(*node) != host; }))
    grain = kOneGrainPerRank;
}

PlacedGraph place(const Graph& graph, const Target& target, const VariableLayout& layout,
                  std::vector<Fallback>& fallbacks) {
  return Placer(target, layout, fallbacks).run(expand_unsupported(with_devices_inferred(graph), target));
}

}  // namespace lockstep::detail::inline libcore
