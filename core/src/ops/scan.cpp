#include "lockstep/scan.h"

#include <algorithm>
#include <iterator>

#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/leaves.h"
#include "ops/common.h"
#include "ops/scan_op.h"

namespace lockstep::detail::inline libcore {
namespace {

TensorType slice_type(TensorType sequence) {
  if (sequence.shape.empty()) reject("expected a sequence, found a scalar");
  sequence.shape.erase(sequence.shape.begin() + time_axis(std::ssize(sequence.shape)));
  return sequence;
}

TensorType history_type(TensorType slice, std::int64_t length) {
  slice.shape.insert(slice.shape.begin() + time_axis(std::ssize(slice.shape) + 1), length);
  return slice;
}

}  // namespace

void register_scan(OpRegistry& registry) { registry.add<Scan>(); }

std::int64_t Scan::length(const Types& inputs) const {
  const Shape& first = inputs.at(states).shape;
  return first.at(time_axis(std::ssize(first))).size();
}

Types Scan::infer(const Types& inputs) const {
  const Types results = types_of(body->outputs());
  if (states < 0 || sequences < 1 || std::ssize(inputs) < states + sequences ||
      std::ssize(results) < 2 * states)
    reject("the inputs do not match the body");
  const std::int64_t steps = length(inputs);
  if (steps < 1) reject("expected at least one step, found ", inputs[states].shape);
  for (std::int64_t index = states; index < states + sequences; ++index) {
    if (inputs[index] != history_type(slice_type(inputs[index]), steps))
      reject("the sequences ", inputs[states].shape, " and ", inputs[index].shape, " differ in length");
  }
  Types types;
  for (std::int64_t index = 0; index < std::ssize(results); ++index) {
    if (index < states && results[index] != inputs[index])
      reject("a state of ", inputs[index], " is ", results[index], " after a step");
    types.push_back(index < states ? results[index] : history_type(results[index], steps));
  }
  return types;
}

BatchRule Scan::batch_rule(const Node& node) const {
  const auto has_rows = [](const TensorType& type) { return batch_axis(type.shape).has_value(); };
  const auto keeps_rows_apart = [&](const NodePtr& inner) {
    const auto crosses = [](const TensorType& type) { return batch_axis_count(type.shape) > 1; };
    return std::ranges::none_of(inner->types, crosses) &&
           ((std::ranges::none_of(inner->types, has_rows) &&
             std::ranges::none_of(types_of(inner->inputs), has_rows)) ||
            inner->op->batch_rule(*inner) == BatchRule::rowwise);
  };
  return std::ranges::all_of(node.types, has_rows) && std::ranges::all_of(body->nodes(), keeps_rows_apart)
             ? BatchRule::rowwise
             : BatchRule::mixes_rows;
}

OpPtr Scan::with_body(Graph other) const {
  const auto copy = std::make_shared<Scan>(*this);
  copy->body = std::make_shared<Graph>(std::move(other));
  return copy;
}

OpPtr Scan::bind(const Binding& binding) const {
  const std::shared_ptr<Scan> bound = bound_copy(binding);
  bound->body = std::make_shared<Graph>(rewrite(*body, [&](const Node& node, Tensors inputs) {
    return detail::apply(node.op->bind(binding), std::move(inputs));
  }));
  return bound;
}

double Scan::flops(const Node& node) const {
  double step = 0;
  for (const NodePtr& inner : body->nodes()) step += inner->op->flops(*inner);
  return step * static_cast<double>(length(types_of(node.inputs)));
}

ScanResult trace_scan(const Tensors& state, const Tensors& sequences, const ScanBody& body, bool reverse) {
  if (sequences.empty()) reject("scan: expected at least one sequence");
  Tensors given;
  Tensors slices;
  for (const Tensor& x : state) given.push_back(placeholder(type_of(x)));
  for (const Tensor& x : sequences) slices.push_back(placeholder(slice_type(type_of(x))));
  const ScanResult step = body(given, slices);
  if (step.state.size() != state.size())
    reject("scan: a step turned ", state.size(), " states into ", step.state.size());

  const auto sequence_of = [&](const Tensor& value) {
    const auto slice = std::ranges::find_if(slices, [&](const Tensor& x) { return ValueId(x) == value; });
    return slice == slices.end() ? Tensor() : sequences[slice - slices.begin()];
  };
  Tensors results = joined({step.state, given});
  std::ranges::copy_if(step.outputs, std::back_inserter(results),
                       [&](const Tensor& y) { return !sequence_of(y); });

  // A sequence that no step reads is left out, so that it need not be computed.
  Tensors read;
  for (const NodePtr& node : ancestors(results, Node::of(slices.front()).serial)) {
    if (node->op_as<Input>() != nullptr && sequence_of(node->output(0))) read.push_back(node->output(0));
  }
  if (read.empty()) read = {slices.front()};
  Tensors inputs = state;
  std::ranges::transform(read, std::back_inserter(inputs), sequence_of);

  const OpenBody open(joined({given, read}), results);
  const auto op = std::make_shared<Scan>();
  op->body = open.closed(open.products());  // the backward pass reads them, and computes the rest again
  op->states = std::ssize(state);
  op->sequences = std::ssize(read);
  op->reverse = reverse;
  const Tensors outputs = detail::apply(op, joined({inputs, open.captured()}));

  ScanResult whole{.state = {outputs.begin(), outputs.begin() + op->states}};
  auto history = outputs.begin() + 2 * op->states;
  for (const Tensor& y : step.outputs) whole.outputs.push_back(sequence_of(y) ? sequence_of(y) : *history++);
  return whole;
}

}  // namespace lockstep::detail::inline libcore

namespace lockstep {

ScanResult scan(const Tensors& state, const Tensors& sequences, const ScanBody& body, bool reverse) {
  const auto checked = [&](const Tensors& given, const Tensors& slices) {
    const std::uint64_t assignments = detail::assignments_made();
    const ScanResult step = body(given, slices);
    if (detail::assignments_made() != assignments)
      detail::reject(
          "scan: a step cannot assign a variable, as batch norm does in training; keep such values in the "
          "state");
    const std::uint64_t first = detail::Node::of(slices.front()).serial;
    for (const detail::NodePtr& node : detail::ancestors(detail::joined({step.state, step.outputs}), first)) {
      if (node->op_as<detail::RandomDraw>() != nullptr || detail::drops_attention(*node)) {
        detail::reject(
            "scan: random numbers that a step draws would be the same at every step; draw those of all steps "
            "before the scan, and pass them as a sequence");
      }
    }
    return step;
  };
  return detail::trace_scan(state, sequences, checked, reverse);
}

}  // namespace lockstep
