// oneDNN chooses its blocking, and so its rounding, by a primitive's shape and threads. So its work is cut
// into tasks whose shapes depend on neither the batch nor the threads, and each task runs on one thread.
#pragma once

#include <span>
#include <vector>

#include "cpu/onednn.h"
#include "cpu/sum_order.h"

namespace lockstep::detail::inline libaccel::cpu {

/// The primitives of a kernel's tasks. Describe them under `PrimitiveThreads(1)`.
class TaskPrimitives {
 public:
  explicit TaskPrimitives(int parts) : parts_(parts) {}

  /// Returns the primitive's number. `arguments` are its two operands and then its result.
  std::size_t add(const dnnl::primitive_desc& description, const std::array<DnnlArgument, 3>& arguments);

  /// For each part.
  std::size_t scratch_bytes() const { return scratch_bytes_; }
  const std::string& implementation() const { return implementation_; }
  void run(std::size_t primitive, int part, const std::array<std::byte*, 3>& arguments, std::byte* scratch);

 private:
  int parts_;
  std::vector<DnnlPrimitive> primitives_;  ///< a copy for each part
  std::size_t scratch_bytes_ = 0;
  std::string implementation_;
};

/// A primitive, and the offsets of its arguments in bytes.
struct Task {
  std::size_t primitive;
  std::array<std::int64_t, 3> offsets;
};

/// A step that adds up its tasks' results, which have `floats` elements. There is a task for each addend of
/// `order`. The inputs are the two operands of each source.
Step summed_tasks_step(TaskPrimitives primitives, const std::vector<Task>& tasks, const SumOrder& order,
                       std::int64_t floats, int threads);

}  // namespace lockstep::detail::inline libaccel::cpu
