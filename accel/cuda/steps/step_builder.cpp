#include "cuda/steps/step_builder.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cuda {
namespace {

constexpr std::int64_t kScratchAlignment = 256;
/// Division is far cheaper in 32 bits. The margin is for the threads and strides that overshoot a tensor.
constexpr std::int64_t kMaxFor32Bits = std::int64_t{1} << 30;

Word resolve(const Argument& argument, const KernelArgs& args, Queue& queue) {
  switch (argument.kind) {
    case Argument::Kind::input: return word(args.inputs[argument.value].data);
    case Argument::Kind::output: return word(args.outputs[argument.value].data);
    case Argument::Kind::scratch:
      return (word(args.scratch) + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment +
             argument.value;
    case Argument::Kind::bad_id_report: return word(queue.bad_id_report());
    case Argument::Kind::number: break;
  }
  return word(argument.value);
}

}  // namespace

std::int64_t elements_of(const Tensor& tensor) { return element_count(dims_of(tensor.shape())); }

StepBuilder::StepBuilder(std::shared_ptr<Device> device, std::string name, std::vector<NodePtr> nodes)
    : device_(std::move(device)),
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
      code.text("  const Index i = thread_index<Index>();\n  if (i >= ", number(count), ") return;\n");
  launch(ceil_div(count, kBlockThreads), code, opening);
}

void StepBuilder::launch(std::int64_t blocks, const Code& code, const std::string& opening) {
  if (blocks == 0) return;
  const std::string index = cat("  using Index = ", most_elements_ < kMaxFor32Bits ? "int" : "Long", ";\n");
  std::vector<Argument> arguments = {number(blocks)};
  arguments.insert(arguments.end(), code.arguments().begin(), code.arguments().end());
  add(device_->kernels().add(step_.name.substr(0, step_.name.find(' ')), code.parameters(),
                             index + opening + code.body()),
      std::move(arguments));
}

void StepBuilder::add(TaskPtr task, std::vector<Argument> arguments) {
  launches_.push_back({std::move(task), std::move(arguments)});
}

void StepBuilder::copy(const Argument& from, const Argument& to, std::size_t bytes) {
  add(nullptr, {from, to, number(static_cast<std::int64_t>(bytes))});
}

Step StepBuilder::finish() {
  if (step_.scratch_bytes > 0) step_.scratch_bytes += kScratchAlignment;  // the arena aligns to less
  step_.kernel = [device = device_, launches = std::move(launches_),
                  words = std::vector<Word>()](const KernelArgs& args) mutable {
    Queue& queue = *device->queue();
    for (const auto& [task, arguments] : launches) {
      words.clear();
      for (const Argument& argument : arguments) words.push_back(resolve(argument, args, queue));
      if (task) {
        queue.push(*task, words);
      } else {
        queue.copy(address(words[0]), address(words[1]), {1, static_cast<std::int64_t>(words[2])});
      }
    }
  };
  return std::move(step_);
}

}  // namespace lockstep::detail::inline libaccel::cuda
