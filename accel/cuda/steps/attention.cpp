#include "cuda/steps/attention.h"

#include <algorithm>

#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/attention.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

AttentionProblem problem_of(const Node& node, bool gradient) {
  const AttentionSettings& settings = node.op_as<Attention>()->settings;
  const Dims query = dims_of(node.inputs[0].shape()), value = dims_of(node.inputs[2].shape());
  return {
      query[0],        query[2], query[1], value[1], query[3], value[3], static_cast<float>(settings.scale),
      settings.causal, gradient};
}

bool is_widened(const Tensor& tensor) {
  const Node& maker = Node::of(tensor);
  return tensor.dtype() == DType::float32 && maker.op->primitive() == Primitive::copy &&
         maker.inputs[0].dtype() == DType::bfloat16;
}

void convert(StepBuilder& step, const Argument& from, const Argument& to, const Tensor& like, DType dtype) {
  step.for_each(elements_of(like), Code().line(to, "[i] = convert<", type_name(dtype), ">(", from, "[i]);"));
}

Argument read_rounded(StepBuilder& step, const Tensor& tensor) {
  if (tensor.dtype() == DType::bfloat16) return step.read(tensor);
  Argument rounded = step.scratch(DType::bfloat16, elements_of(tensor));
  convert(step, step.read(tensor), rounded, tensor, DType::bfloat16);
  return rounded;
}

void run(StepBuilder& step, const AttentionProblem& problem, std::vector<Argument> tensors) {
  if (const std::optional<Device::PlanPtr> plan = step.device().plan(problem)) {
    step.describe((*plan)->engine());
    return step.add(*plan, std::move(tensors));
  }
  step.describe("cuDNN, which plans it only on a GPU");
  step.add(
      std::make_shared<Task>([](Gpu&, std::span<const Word>, StreamId) { fail("attention has no plan"); }),
      std::move(tensors));
}

}  // namespace

bool fuses_attention(const Node& node, Device& device) {
  const auto* op = node.op_as<Attention>();
  if (op == nullptr || !node.origin.may_round || node.inputs.size() != op->first_mask() ||
      !device.multiplies_bfloat16() || !std::ranges::all_of(std::span(node.inputs).first(3), is_widened))
    return false;
  const AttentionProblem sizes = problem_of(node, false);
  const auto suits = [](std::int64_t depth) { return depth > 0 && depth <= 128 && depth % 8 == 0; };
  if (!suits(sizes.depth) || !suits(sizes.value_depth) || sizes.examples * sizes.heads == 0 ||
      sizes.queries < 2 || sizes.keys < 2)
    return false;
  const auto may_have_plan = [&](bool gradient) {
    const std::optional<Device::PlanPtr> plan = device.plan(problem_of(node, gradient));
    return !plan || *plan;
  };
  return may_have_plan(false) && (!op->is_gradient() || may_have_plan(true));
}

void AttentionWriter::write(StepBuilder& step, const StoredProduct& stored) {
  const AttentionProblem forward = problem_of(*stored.product, false);
  const TensorType sums{DType::float32, {forward.examples, forward.heads, forward.queries}};
  const TensorType mixed{DType::bfloat16,
                         {forward.examples, forward.queries, forward.heads, forward.value_depth}};
  const std::pair key(std::vector<ValueId>(stored.inputs.begin(), stored.inputs.begin() + 3), forward);
  const bool is_gradient = stored.outputs.size() > 1;
  Tensors outputs = stored.outputs;  // as cuDNN writes them
  for (Tensor& output : outputs) {
    if (output.dtype() != DType::bfloat16) output = private_buffer({DType::bfloat16, output.shape()});
  }

  std::vector<Argument> tensors;
  for (const Tensor& operand : std::span(stored.inputs).first(3))
    tensors.push_back(read_rounded(step, operand));
  if (is_gradient && forward_.contains(key)) {
    tensors.insert(tensors.end(), {step.read(forward_.at(key).result), step.read(forward_.at(key).log_sums)});
  } else {
    const Forward own{is_gradient ? private_buffer(mixed) : outputs[0], private_buffer(sums)};
    tensors.insert(tensors.end(), {step.write(own.result), step.write(own.log_sums)});
    run(step, forward, tensors);
    forward_[key] = own;
  }
  if (is_gradient) {
    tensors.push_back(step.scratch(DType::float32, element_count(dims_of(sums.shape))));
    tensors.push_back(read_rounded(step, stored.inputs[3]));
    for (const Tensor& output : outputs) tensors.push_back(step.write(output));
    run(step, problem_of(*stored.product, true), tensors);
  }
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const Tensor& wanted = stored.outputs[at];
    if (wanted.dtype() != DType::bfloat16)
      convert(step, step.write(outputs[at]), step.write(wanted), wanted, wanted.dtype());
  }
}

}  // namespace lockstep::detail::inline libaccel::cuda
