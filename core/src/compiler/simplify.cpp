#include <algorithm>

#include "compiler/passes.h"
#include "computation_key.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/products.h"
#include "ops/scan_op.h"
#include "ops/slicing.h"

namespace lockstep::detail::inline libcore {
namespace {

constexpr std::int64_t kLargestFolded = 1024;  // elements; a larger constant costs more than its kernel

bool is_foldable(const Node& node, const Tensors& inputs) {
  const OpKind kind = node.op->kind();
  const auto is_constant = [](const Tensor& input) { return Node::of(input).op_as<Constant>() != nullptr; };
  const auto is_small = [](const TensorType& type) {
    return !batch_axis(type.shape) && element_count(dims_of(type.shape)) <= kLargestFolded;
  };
  return (kind == OpKind::compute || kind == OpKind::view) && node.types.size() == 1 && !inputs.empty() &&
         std::ranges::all_of(inputs, is_constant) && is_small(node.types[0]);
}

OpPtr fold(const Op& op, const TensorType& type, const Tensors& inputs) {
  std::vector<View> operands;
  for (const Tensor& input : inputs) operands.push_back(view_of(Node::of(input).op_as<Constant>()->value));
  const auto result = std::make_shared<Constant>();
  result->value = Array(type.dtype, dims_of(type.shape));
  const View output = view_of(result->value);
  if (op.kind() == OpKind::view) {
    convert_elements(operands[0], output);
  } else {
    op.evaluate({.inputs = operands, .outputs = {&output, 1}});
  }
  return result;
}

/// Moves the zero padding of `image` into the convolution, unless a window would cover only padding.
OpPtr absorb_padding(const Convolution& op, Tensor& image) {
  Window window = op.window;
  while (const std::optional<Padded> padded = as_padded(image)) {
    if (padded->axis != 1 && padded->axis != 2) break;
    const int axis = static_cast<int>(padded->axis) - 1;
    const std::int64_t before = window.padding[axis] + padded->before;
    const std::int64_t size = window.image[axis] - padded->before - padded->after;
    if (size == 0 || std::max(before, window.covered(axis) - before - size) >= window.reach(axis)) break;
    window.padding[axis] = before;
    window.image[axis] = size;
    image = padded->x;
  }
  return op.with_window(window);
}

}  // namespace

Graph simplify(const Graph& graph) {
  std::unordered_map<std::string, Tensors> computed;
  return rewrite(graph, [&](const Node& node, Tensors inputs) {
    OpPtr op = node.op;
    const auto* convolution = node.op_as<Convolution>();
    if (convolution != nullptr && convolution->computes() != Convolution::image)
      op = absorb_padding(*convolution, inputs[0]);
    if (is_foldable(node, inputs)) op = fold(*op, node.types[0], std::exchange(inputs, {}));
    const auto [entry, fresh] = computed.try_emplace(computation_key(*op, inputs));
    if (!fresh) return entry->second;
    // Once a body is bound to a rank's rows, their number would decide which constants are folded.
    if (const auto* scan = node.op_as<Scan>()) op = scan->with_body(simplify(*scan->body));
    // The gradients of a tensor's slices meet in such sums.
    const Tensor whole =
        op->primitive() == Primitive::add ? concat_adjacent_pads(inputs[0], inputs[1]) : Tensor();
    entry->second = whole ? Tensors{whole} : detail::apply(op, std::move(inputs));
    return entry->second;
  });
}

}  // namespace lockstep::detail::inline libcore
