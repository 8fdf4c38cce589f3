#include "recomputation.h"

#include <algorithm>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/ops.h"
#include "lockstep/recompute.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {}  // namespace

Recomputation::Recomputation(const std::vector<NodePtr>& nodes) {
  for (const NodePtr& node : nodes) {
    for (const Tensor& input : node->inputs) {
      const std::uint64_t block = Node::of(input).origin.recomputed_block;
      if (block != 0 && block != node->origin.recomputed_block) exported_.insert(input);
    }
  }
}

// Statistics and weights are small beside activations, and keeping them saves repeating collectives.
bool Recomputation::is_dropped(const Tensor& tensor, std::uint64_t block) const {
  const Node& node = Node::of(tensor);
  return node.origin.recomputed_block == block && node.op->kind() != OpKind::leaf && has_batch_axis(tensor) &&
         !exported_.contains(tensor);
}

Tensors Recomputation::for_gradient(const Node& reader, Tensors tensors, const Tensor& cotangent) {
  const std::uint64_t block = reader.origin.recomputed_block;
  if (block == 0) return tensors;
  std::map<std::uint64_t, const Node*> missing;  // in program order
  for (Tensors open = tensors; !open.empty();) {
    const Tensor next = open.back();
    open.pop_back();
    const Node& maker = Node::of(next);
    if (is_dropped(next, block) && !copies_.contains(next) && missing.emplace(maker.serial, &maker).second)
      open.insert(open.end(), maker.inputs.begin(), maker.inputs.end());
  }
  for (const auto& [serial, node] : missing) copy(*node, cotangent);
  for (Tensor& tensor : tensors) {
    if (is_dropped(tensor, block)) tensor = copies_.at(tensor);
  }
  return tensors;
}

void Recomputation::copy(const Node& node, const Tensor& cotangent) {
  const std::uint64_t block = node.origin.recomputed_block;
  const OriginGuard origin(node.origin.for_gradient());
  Tensors inputs = node.inputs;
  // A random draw starts from the clock alone.
  const bool is_source = std::ranges::none_of(inputs, has_batch_axis);
  for (Tensor& input : inputs) {
    if (is_dropped(input, block)) {
      input = copies_.at(input);
    } else if (is_source || has_batch_axis(input)) {
      Tensor& fenced = fenced_[{block, input}];
      if (!fenced) fenced = fence(input, is_source ? Tensor() : cotangent);
      input = fenced;
    } else if (input.rank() > 1) {
      input = identity(input);  // otherwise the forward pass's reordered weights would stay alive
    }
  }
  const Tensors outputs = detail::apply(node.op, std::move(inputs));
  for (int index = 0; index < std::ssize(outputs); ++index) copies_[node.output(index)] = outputs[index];
}

}  // namespace detail::inline libcore

Tensors recompute(const Scope& scope, const std::function<Tensors(const Scope&)>& block) {
  detail::Origin origin = detail::current_origin();
  if (origin.recomputed_block == 0) origin.recomputed_block = detail::Node::of(constant(0)).serial;
  const detail::OriginGuard guard(std::move(origin));
  return block(scope);
}

Tensor recompute(const Scope& scope, const std::function<Tensor(const Scope&)>& block) {
  return recompute(scope, [&](const Scope& same) { return Tensors{block(same)}; }).front();
}

}  // namespace lockstep
