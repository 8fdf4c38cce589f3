#include "lockstep/detail/op.h"

#include "lockstep/detail/autodiff.h"
#include "lockstep/detail/node.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {

Tensors Op::gradient(const Backward& backward) const {
  if (kind() != OpKind::fused) reject("the op '", name(), "' has no gradient");
  // Each input gets a node of its own, because two of them may be one tensor, or depend on each other.
  Tensors inputs;
  for (const Tensor& input : backward.inputs) inputs.push_back(identity(input));
  return backpropagate(expand(inputs), backward.cotangents, inputs, Node::of(inputs.front()).serial);
}

std::vector<RowMove> Op::row_moves(const Node& /*node*/, std::int64_t /*batch*/) const {
  fail("the op '", name(), "' does not move rows");
}

Tensors Op::expand(const Tensors& /*inputs*/) const { fail("the op '", name(), "' has no expansion"); }

Tensors Op::for_batch(const Tensors& /*inputs*/, const BatchSplit& /*split*/) const {
  fail("the op '", name(), "' does not depend on the batch");
}

void Op::evaluate(const KernelArgs& /*args*/) const { fail("the op '", name(), "' has no reference kernel"); }

double Op::flops(const Node& /*node*/) const { return 0; }

}  // namespace lockstep::detail::inline libcore
