#include <algorithm>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "ops/transfers.h"
#include "passes/passes.h"

namespace lockstep::detail {
namespace {

Graph expand_unsupported(Graph graph, const Backend& device) {
  const auto must_expand = [&](const Node& node) {
    return node.op->kind() == OpKind::fused && !device.supports(node);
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
  Placer(const Target& target, std::vector<Fallback>& fallbacks)
      : device_(target.device.get()), host_(target.host.get()), fallbacks_(fallbacks) {}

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
    for (Update& update : updates) update.value = result_on(device_, update.value);
    placed_.graph = Graph(std::move(outputs), std::move(updates));
    return std::move(placed_);
  }

 private:
  Backend* choose(const Node& node, const Tensors& inputs) {
    if (node.op->kind() == OpKind::leaf) return node.op_as<StoredValue>() ? device_ : host_;
    if (node.op->kind() == OpKind::view) return placed_.backend_of(Node::of(inputs[0]));
    if (device_->supports(node)) return device_;
    if (!host_->supports(node)) fail("no back end can run '", node.op->name(), "'");
    fallbacks_.push_back({Fallback::Kind::host, std::string(node.op->name()), node.origin.layer});
    return host_;
  }

  Tensor brought_to(Backend* backend, const Tensor& tensor) {
    const Node& node = Node::of(tensor);
    if (placed_.backend_of(node) == backend) return tensor;
    Tensor& copy = copies_[{tensor, backend}];
    // A constant is uploaded once, with the plan.
    if (!copy) copy = put(node.op_as<Constant>() ? detail::apply(node.op, {})[0] : transfer(tensor), backend);
    return copy;
  }

  Tensor result_on(Backend* backend, const Tensor& tensor) {
    const Tensor result = brought_to(backend, tensor);
    return shares_memory_with_leaf(result) ? put(transfer(result), backend) : result;
  }

  Tensor put(const Tensor& tensor, Backend* backend) {
    placed_.backends[Node::of(tensor).serial] = backend;
    return tensor;
  }

  Backend* device_;
  Backend* host_;
  std::vector<Fallback>& fallbacks_;
  PlacedGraph placed_{Graph(), {}};
  std::map<std::pair<ValueId, Backend*>, Tensor> copies_;
};

}  // namespace

PlacedGraph place(const Graph& graph, const Target& target, std::vector<Fallback>& fallbacks) {
  return Placer(target, fallbacks).run(expand_unsupported(graph, *target.device));
}

}  // namespace lockstep::detail
