#include "inputs/graph_inputs.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "lockstep/detail/ops/leaves.h"

namespace lockstep::detail::inline libtrain {
namespace {

using Names = std::set<std::string>;

/// Visits, in program order, each node that reads the input or a value made of it without variables. `visit`
/// gets the variables that the node's other operands are made of.
void follow_input(const Graph& graph, const std::string& key,
                  const std::function<void(const Node&, const Names& variables)>& visit) {
  std::set<const Node*> of_input;
  std::map<const Node*, Names> of_variables;
  for (const NodePtr& node : graph.nodes()) {
    if (const auto* input = node->op_as<Input>(); input != nullptr && input->key == key)
      of_input.insert(node.get());
    if (const auto* stored = node->op_as<StoredValue>()) of_variables[node.get()] = {stored->key};
    bool reads_input = false;
    Names variables;
    for (const Tensor& operand : node->inputs) {
      reads_input = reads_input || of_input.contains(&Node::of(operand));
      if (const auto found = of_variables.find(&Node::of(operand)); found != of_variables.end())
        variables.insert(found->second.begin(), found->second.end());
    }
    if (reads_input) visit(*node, variables);
    if (reads_input && variables.empty()) of_input.insert(node.get());
    if (!reads_input && !variables.empty()) of_variables[node.get()] = std::move(variables);
  }
}

/// The value of a constant whose elements are all the same.
std::optional<double> uniform_value(const Tensor& x) {
  const Node* node = &Node::of(x);
  while (node->inputs.size() == 1 && node->op->primitive().value_or(Primitive::copy) == Primitive::copy)
    node = &Node::of(node->inputs.front());
  const auto* constant = node->op_as<Constant>();
  if (constant == nullptr || constant->value.size() == 0) return std::nullopt;
  for (std::int64_t at = 1; at < constant->value.size(); ++at) {
    if (constant->value.at(at) != constant->value.at(0)) return std::nullopt;
  }
  return constant->value.at(0);
}

/// 1 unless the node multiplies or divides by a number.
double factor_of(const Node& node) {
  if (node.op->primitive() == Primitive::divide) return 1 / uniform_value(node.inputs.back()).value_or(1);
  if (node.op->primitive() != Primitive::multiply) return 1;
  return uniform_value(node.inputs.front()).value_or(1) * uniform_value(node.inputs.back()).value_or(1);
}

bool adds_offset(const Node& node) {
  const bool is_sum = node.op->primitive() == Primitive::add || node.op->primitive() == Primitive::subtract;
  return is_sum && std::ranges::none_of(node.inputs, [](const Tensor& x) { return uniform_value(x) == 0.0; });
}

/// For rows with channels, 1/256 counts as 1/255. Other rows that are divided so are likelier a signal.
bool is_about(double value, double wanted, const Node& node) {
  return std::abs(value / wanted - 1) < (node.output(0).rank() == 4 ? 0.01 : 0.001);
}

}  // namespace

std::optional<data::PixelRange> range_by_rescaling(const Graph& graph, const std::string& key) {
  std::optional<data::PixelRange> range;
  bool settled = false;
  bool is_shifted = false;  // such as by x * 0.5 + 0.5, after which a factor of 255 says nothing of x
  follow_input(graph, key, [&](const Node& node, const Names& /*variables*/) {
    if (settled) return;
    const double factor = factor_of(node);
    if (is_about(factor, 1 / 255.0, node) || is_about(factor, 1 / 127.5, node)) range = {0, 255};
    if (is_about(factor, 255, node) && !is_shifted) range = {0, 1};
    is_shifted = is_shifted || factor != 1 || adds_offset(node);
    settled = range || factor > 1;  // other small factors are those of resizing and pooling
  });
  return range;
}

std::set<std::string> first_variables(const Graph& graph, const std::string& key) {
  Names all;
  follow_input(graph, key, [&](const Node& /*node*/, const Names& variables) {
    all.insert(variables.begin(), variables.end());
  });
  return all;
}

}  // namespace lockstep::detail::inline libtrain
