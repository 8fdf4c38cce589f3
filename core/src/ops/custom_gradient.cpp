#include "lockstep/detail/ops/leaves.h"
#include "lockstep/gradients.h"
#include "ops/common.h"
#include "ops/open_body.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// Inputs: the value, the tensors that get gradients, and what the body reads beside the cotangent. Holding
/// the rule as a graph lets a stored model keep it. Compiling replaces the node by its value.
struct CustomGradient final : OpOf<CustomGradient, Rowwise> {
  static constexpr std::string_view kName = "custom_gradient";
  GraphPtr body = std::make_shared<Graph>();
  static void fields(auto& op, const auto& visit) { visit("body", op.body); }

  OpKind kind() const override { return OpKind::fused; }
  bool depends_on_batch() const override { return true; }
  Types infer(const Types& inputs) const override { return {inputs.front()}; }
  Tensors for_batch(const Tensors& inputs, const BatchSplit& /*split*/) const override { return {inputs[0]}; }

  Tensors gradient(const Backward& b) const override {
    std::map<std::string, Tensor> arguments = {{body_input_name(0), b.dy()}};
    for (std::size_t at = 1 + body->outputs().size(); at < b.inputs.size(); ++at)
      arguments.emplace(body_input_name(arguments.size()), b.inputs[at]);
    const Graph copy = rewrite(*body, [&, origin = current_origin()](const Node& node, Tensors inputs) {
      if (const auto* argument = node.op_as<Input>()) return Tensors{arguments.at(argument->key)};
      const OriginGuard guard(origin);
      return detail::apply(node.op, std::move(inputs));
    });
    return joined({{Tensor()}, copy.outputs()});
  }
};

}  // namespace

void register_custom_gradient(OpRegistry& registry) { registry.add<CustomGradient>(); }

}  // namespace detail::inline libcore

Tensor custom_gradient(const Tensor& value, const Tensors& inputs, const GradientRule& rule) {
  const Tensor cotangent = detail::placeholder(detail::type_of(value));
  const Tensors results = rule(cotangent);
  detail::check_operands("custom_gradient", inputs, [&] {
    if (results.size() != inputs.size())
      detail::reject("expected a gradient for each of ", detail::counted(std::ssize(inputs), "input"),
                     ", found ", results.size());
    detail::require_floating(detail::type_of(value));
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      detail::require_floating(detail::type_of(inputs[at]));
      if (detail::type_of(results[at]) != detail::type_of(inputs[at]))
        detail::reject("input ", at, " is ", detail::type_of(inputs[at]), ", but its gradient is ",
                       detail::type_of(results[at]));
    }
  });
  const detail::OpenBody open({cotangent}, results);
  detail::CustomGradient op;
  op.body = open.closed();
  return detail::apply_one(std::move(op), detail::joined({{value}, inputs, open.captured()}));
}

}  // namespace lockstep
