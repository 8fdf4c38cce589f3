#pragma once

#include "cuda/runtime/device.h"
#include "cuda/steps/code.h"

namespace lockstep::detail::inline libaccel::cuda {

std::int64_t elements_of(const Tensor& tensor);

/// Builds a Step from launches. read() and write() make a tensor an input or output of the step.
class StepBuilder {
 public:
  StepBuilder(std::shared_ptr<Device> device, std::string name, std::vector<NodePtr> nodes);

  Device& device() { return *device_; }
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
  /// Copies, unless the plan has given `from` and `to` the same memory.
  void copy(const Argument& from, const Argument& to, std::size_t bytes);

  Step finish();

 private:
  struct Launch {
    TaskPtr task;  ///< null for a copy
    std::vector<Argument> arguments;
  };

  void launch(std::int64_t blocks, const Code& code, const std::string& opening);
  std::int64_t index_in(Tensors& tensors, const Tensor& tensor);

  std::shared_ptr<Device> device_;
  Step step_;
  std::vector<Launch> launches_;
  std::int64_t most_elements_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::cuda
