#include "cuda/steps/step_builder.h"

#include <algorithm>
#include <numeric>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// Division is far cheaper in 32 bits. The margin is for the threads and strides that overshoot a tensor.
constexpr std::int64_t kMaxFor32Bits = 1'000'000'000;

}  // namespace

std::int64_t elements_of(const Tensor& tensor) { return element_count(dims_of(tensor.shape())); }

std::int64_t pack_width(std::int64_t run, std::size_t element_bytes) {
  return std::gcd(run, std::min<std::int64_t>(16 / static_cast<std::int64_t>(element_bytes), 8));
}

StepBuilder::StepBuilder(Device& device, std::string name, std::vector<NodePtr> nodes)
    : device_(device),
      step_{.name = std::move(name), .implementation = "generated", .nodes = std::move(nodes)} {}

std::int64_t StepBuilder::index_in(Tensors& tensors, const Tensor& tensor) {
  most_elements_ = std::max(most_elements_, elements_of(tensor));
  const auto index =
      std::ranges::find_if(tensors, [&](ValueId other) { return other == tensor; }) - tensors.begin();
  if (index == std::ssize(tensors)) tensors.push_back(tensor);
  return index;
}

Argument StepBuilder::read(const Tensor& tensor) {
  return {Argument::Kind::input, index_in(step_.inputs, tensor),
          cat("const ", type_name(tensor.dtype()), '*')};
}

Argument StepBuilder::write(const Tensor& tensor) {
  return {Argument::Kind::output, index_in(step_.outputs, tensor), type_name(tensor.dtype()) + '*'};
}

Argument StepBuilder::scratch(const std::string& type, std::size_t width, std::int64_t count) {
  most_elements_ = std::max(most_elements_, count);
  const auto offset = static_cast<std::int64_t>(step_.scratch_bytes);
  step_.scratch_bytes +=
      ceil_div(count * static_cast<std::int64_t>(width), kScratchAlignment) * kScratchAlignment;
  return {Argument::Kind::scratch, offset, type + '*'};
}

void StepBuilder::allow_in_place(const Argument& input, const Argument& output) {
  step_.in_place.push_back({static_cast<int>(input.value), static_cast<int>(output.value)});
}

void StepBuilder::for_each(std::int64_t count, Code code) {
  const std::string opening =
      code.text("  const Index i = thread_index<Index>(block);\n  if (i >= ", number(count), ") return;\n");
  launch(ceil_div(count, kBlockThreads), code, opening);
}

void StepBuilder::launch(std::int64_t blocks, const Code& code, const std::string& opening) {
  if (blocks == 0) return;
  const std::string index = cat("  using Index = ", most_elements_ < kMaxFor32Bits ? "int" : "Long", ";\n");
  const Routine routine{step_.name.substr(0, step_.name.find(' ')), code.parameter_types(),
                        index + opening + code.body()};
  launches_.push_back({.parts = {{routine, blocks, code.arguments()}}});
}

void StepBuilder::add(TaskPtr task, std::vector<Argument> arguments) {
  launches_.push_back({.task = std::move(task), .arguments = std::move(arguments)});
}

void StepBuilder::add(const Device::PlanPtr& plan, std::vector<Argument> tensors) {
  const auto workspace = static_cast<std::int64_t>(plan->workspace_bytes());
  tensors.push_back(workspace > 0 ? scratch(DType::uint8, workspace) : number(0));
  add(std::make_shared<Task>([plan](Gpu& /*gpu*/, std::span<const Word> words, StreamId stream_id) {
        plan->run(words.first(words.size() - 1), address(words.back()), stream_id);
      }),
      std::move(tensors));
}

void StepBuilder::copy(const Argument& from, const Argument& to, std::size_t bytes) {
  launches_.push_back({.arguments = {from, to, number(static_cast<std::int64_t>(bytes))}});
}

}  // namespace lockstep::detail::inline libaccel::cuda
