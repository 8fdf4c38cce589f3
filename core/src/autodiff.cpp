#include "lockstep/detail/autodiff.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "computation_key.h"
#include "lockstep/detail/graph.h"
#include "lockstep/gradients.h"
#include "lockstep/ops.h"
#include "recomputation.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// Reverse-mode differentiation. Nodes that compute the same thing share one cotangent, so a trunk that the
/// model traced twice is differentiated once.
class BackwardPass {
 public:
  BackwardPass(const std::vector<NodePtr>& nodes, const Tensors& xs)
      : active_(xs.begin(), xs.end()), recomputation_(nodes) {
    std::set<const Node*> targets;
    for (const Tensor& x : xs) targets.insert(&Node::of(x));
    std::unordered_map<std::string, const Node*> first_with_key;
    for (const NodePtr& node : nodes) {
      const Tensors inputs = canonical_inputs(*node);
      // A target is never merged with an equal node: the gradient is with respect to the target alone.
      if (!targets.contains(node.get())) {
        const auto [first, fresh] = first_with_key.emplace(computation_key(*node->op, inputs), node.get());
        if (!fresh) {
          twins_.emplace(node.get(), first->second);
          continue;
        }
      }
      if (std::ranges::none_of(inputs, [&](const Tensor& input) { return active_.contains(input); }))
        continue;
      path_.push_back(node.get());
      for (const Tensor& output : node->outputs()) {
        if (is_floating(output.dtype())) active_.insert(output);
      }
    }
  }

  void accumulate(const Tensor& tensor, const Tensor& cotangent) {
    const Tensor target = canonical(tensor);
    if (!cotangent || !active_.contains(target)) return;
    if (type_of(cotangent) != type_of(target)) {
      fail("a gradient of ", type_of(cotangent), " was made for a tensor of ", type_of(target));
    }
    Tensor& total = cotangents_[target];
    total = total ? total + cotangent : cotangent;
  }

  void run() {
    for (const Node* node : std::views::reverse(path_)) visit(*node);
  }

  Tensor cotangent(const Tensor& tensor) const {
    const auto found = cotangents_.find(tensor);
    return found == cotangents_.end() ? Tensor() : found->second;
  }

 private:
  void visit(const Node& node) {
    const Tensors outputs = node.outputs();
    if (std::ranges::none_of(outputs, [&](const Tensor& y) { return cotangents_.contains(y); })) return;
    Origin origin = node.origin.for_gradient();
    origin.gradient_of = node.origin.gradient_of.empty() ? node.op->name() : node.origin.gradient_of;
    const OriginGuard guard(std::move(origin));
    Tensors cotangents;
    for (const Tensor& y : outputs) {
      cotangents.push_back(cotangents_.contains(y) ? cotangent(y) : full(y.shape(), 0, y.dtype()));
    }
    const Tensors inputs = canonical_inputs(node);
    const Tensors seen_inputs = recomputation_.for_gradient(node, inputs, cotangents.front());
    const Tensors seen_outputs = recomputation_.for_gradient(node, outputs, cotangents.front());
    Backward backward{seen_inputs, seen_outputs, cotangents};
    for (const Tensor& y : outputs) backward.reached.push_back(cotangents_.contains(y));
    for (const Tensor& x : inputs) backward.wanted.push_back(active_.contains(x));
    const Tensors results = node.op->gradient(backward);
    for (std::size_t index = 0; index < results.size(); ++index) accumulate(inputs[index], results[index]);
  }

  Tensor canonical(const Tensor& tensor) const {
    const auto twin = twins_.find(&Node::of(tensor));
    return twin == twins_.end() ? tensor : twin->second->output(Node::output_index(tensor));
  }

  Tensors canonical_inputs(const Node& node) const {
    Tensors inputs;
    for (const Tensor& input : node.inputs) inputs.push_back(canonical(input));
    return inputs;
  }

  std::set<ValueId> active_;  ///< the targets, and the real-valued tensors that depend on them
  Recomputation recomputation_;
  std::vector<const Node*> path_;
  std::unordered_map<const Node*, const Node*> twins_;
  std::map<ValueId, Tensor> cotangents_;
};

}  // namespace

Tensors backpropagate(const Tensors& ys, const Tensors& cotangents, const Tensors& xs, std::uint64_t oldest) {
  BackwardPass pass(ancestors(ys, oldest), xs);
  for (std::size_t index = 0; index < ys.size(); ++index) pass.accumulate(ys[index], cotangents[index]);
  pass.run();
  Tensors results;
  for (const Tensor& x : xs) results.push_back(pass.cotangent(x));
  return results;
}

}  // namespace detail::inline libcore

Tensors gradients(const Tensor& y, const Tensors& xs) {
  for (const Tensor& x : xs) {
    if (!is_floating(x.dtype()))
      detail::reject("gradients: expected a real-valued tensor, found ", x.dtype());
  }
  Tensors results = detail::backpropagate({y}, {full(y.shape(), 1, y.dtype())}, xs);
  for (std::size_t index = 0; index < xs.size(); ++index) {
    if (!results[index]) results[index] = full(xs[index].shape(), 0, xs[index].dtype());
  }
  return results;
}

}  // namespace lockstep
