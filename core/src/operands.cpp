#include "lockstep/detail/operands.h"

#include <algorithm>
#include <ranges>

#include "lockstep/detail/graph.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline libcore {
namespace {

std::string source_of(const Tensor& operand) {
  const std::vector<NodePtr> nodes = ancestors({operand});
  for (const NodePtr& node : std::views::reverse(nodes)) {
    if (!node->origin.layer.empty()) return cat("the scope '", node->origin.layer, '\'');
    if (const auto* stored = node->op_as<StoredValue>()) return cat("the variable '", stored->key, '\'');
    const auto* fed = node->op_as<Input>();
    if (fed != nullptr && fed->key != kClockInput && fed->key.find('/') != std::string::npos)
      return cat("the input '", fed->key, '\'');
  }
  return {};
}

}  // namespace

std::string sources_text(const Tensors& operands) {
  if (!current_origin().layer.empty()) return {};
  std::vector<std::string> sources;
  for (const Tensor& operand : operands) {
    const std::string source = operand ? source_of(operand) : "";
    const std::string text = source.empty() ? "" : cat(operand.shape(), " comes from ", source);
    if (!text.empty() && std::ranges::count(sources, text) == 0) sources.push_back(text);
  }
  return sources.empty() ? "" : cat(" (", abridged(sources, 4), ')');
}

std::int64_t axis_in(std::string_view op, const Tensor& x, std::int64_t axis) {
  return check_operands(op, {x}, [&] { return resolve_axis(axis, x.shape()); });
}

}  // namespace lockstep::detail::inline libcore
