#include "onnx_import/static_values.h"

#include <algorithm>

#include "lockstep/detail/graph.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

/// How a value depends on the batch size is read off these. The last is large, to show a clamp.
constexpr std::array<std::int64_t, 3> kTriedBatches = {1, 2, 8191};
constexpr std::int64_t kMostStaticElements = 1 << 16;

}  // namespace

std::optional<Array> StaticValues::constant_value(const Tensor& x) {
  if (has_batch_axis(x)) return std::nullopt;
  const auto agrees = [&](std::int64_t batch) {
    return std::ranges::equal(at(x, batch).bytes(), at(x, 1).bytes());
  };
  return std::ranges::all_of(kTriedBatches, agrees) ? std::optional(at(x, 1)) : std::nullopt;
}

Shape StaticValues::sizes(const Tensor& x) {
  if (has_batch_axis(x) || is_floating(x.dtype())) reject("expected integers for sizes, found ", type_of(x));
  Shape found;
  for (std::int64_t index = 0; index < at(x, 1).size(); ++index) {
    const auto is = [&](bool multiple) {
      return std::ranges::all_of(kTriedBatches, [&](std::int64_t batch) {
        return at(x, batch).at(index) == at(x, 1).at(index) * static_cast<double>(multiple ? batch : 1);
      });
    };
    const auto first = view_of(at(x, 1)).get<std::int64_t>(index);
    if (!is(false) && (!is(true) || first < 0))
      reject("a size depends on the batch size, but is no multiple of it");
    found.push_back(is(false) ? Dim(first) : Dim::batch(first));
  }
  return found;
}

const Array& StaticValues::at(const Tensor& x, std::int64_t batch) {
  if (const auto* fixed = Node::of(x).op_as<Constant>()) return fixed->value;
  if (const auto found = known_.find({x, batch}); found != known_.end()) return found->second;
  for (const NodePtr& node : ancestors({x})) {
    if (node->op_as<Constant>() != nullptr || known_.contains({node->output(0), batch})) continue;
    for (int index = 0; Array& result : results_of(*node, batch))
      known_.emplace(std::pair(node->output(index++), batch), std::move(result));
  }
  return known_.at({x, batch});
}

std::vector<Array> StaticValues::results_of(const Node& node, std::int64_t batch) {
  std::vector<Array> results;
  results.reserve(node.types.size());
  for (const TensorType& type : node.types) {
    const Dims dims = dims_of(at_batch(type.shape, batch));
    if (element_count(dims) > kMostStaticElements) reject("a size is computed from a tensor of ", type.shape);
    results.emplace_back(type.dtype, dims);
  }
  std::vector<View> inputs, outputs;
  for (const Tensor& x : node.inputs) inputs.push_back(view_of(at(x, batch)));
  std::ranges::transform(results, std::back_inserter(outputs), view_of);
  const OpPtr op = node.op->bind({batch});
  if (op->kind() == OpKind::compute) {
    op->evaluate({.inputs = inputs, .outputs = outputs});
  } else if (op->kind() == OpKind::view) {
    convert_elements(inputs.front(), outputs.front());
  } else if (op->kind() == OpKind::fused) {
    Tensors operands;
    for (const View& operand : inputs) operands.push_back(constant(copy_of(operand)));
    for (auto result = results.begin(); const Tensor& part : op->expand(operands))
      *result++ = at(part, batch);
  } else {
    reject("a size is computed by '", op->name(), '\'');
  }
  return results;
}

}  // namespace lockstep::detail::inline libinterop::onnx_import
