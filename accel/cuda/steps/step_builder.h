#pragma once

#include "cuda/steps/draft.h"

namespace lockstep::detail::inline libaccel::cuda {

std::int64_t elements_of(const Tensor& tensor);
/// The most elements of this size that a thread should take at once, where they come in runs of `run`.
std::int64_t pack_width(std::int64_t run, std::size_t element_bytes);

/// Builds a Draft from launches. read() and write() make a tensor an input or output of the step.
class StepBuilder {
 public:
  StepBuilder(Device& device, std::string name, std::vector<NodePtr> nodes);

  Device& device() { return device_; }
  const Node& node() const { return *step_.nodes.front(); }

  Argument read(const Tensor& tensor);
  Argument write(const Tensor& tensor);
  Argument input(int index) { return read(node().inputs[index]); }
  Argument output(int index = 0) { return write(node().output(index)); }
  Argument scratch(const std::string& type, std::size_t width, std::int64_t count);
  Argument scratch(DType dtype, std::int64_t count) {
    return scratch(type_name(dtype), size_of(dtype), count);
  }
  void allow_in_place(const Argument& input, const Argument& output);
  void describe(std::string implementation) { step_.implementation = std::move(implementation); }

  /// Widens `Index` to hold `count`, for indices beyond every tensor's size, as over an unstored broadcast.
  void index_up_to(std::int64_t count) { most_elements_ = std::max(most_elements_, count); }
  /// Launches `code` with a thread for each `i` below `count`.
  void for_each(std::int64_t count, Code code);
  void launch(std::int64_t blocks, const Code& code) { launch(blocks, code, ""); }
  void add(TaskPtr task, std::vector<Argument> arguments);
  /// Runs a cuDNN plan on these tensors, with its workspace.
  void add(const Device::PlanPtr& plan, std::vector<Argument> tensors);
  /// Copies, unless the plan has given `from` and `to` the same memory.
  void copy(const Argument& from, const Argument& to, std::size_t bytes);

  Draft draft() { return {std::move(step_), std::move(launches_)}; }

 private:
  void launch(std::int64_t blocks, const Code& code, const std::string& opening);
  std::int64_t index_in(Tensors& tensors, const Tensor& tensor);

  Device& device_;
  Step step_;
  std::vector<Launch> launches_;
  std::int64_t most_elements_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::cuda
