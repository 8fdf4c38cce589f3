#pragma once

#include <optional>

#include "cuda/runtime/queue.h"
#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libaccel::cuda {

/// The state that the steps of one back end share. The GPU is opened lazily, so explaining a plan needs none.
class Device {
 public:
  using PlanPtr = std::shared_ptr<const ConvolutionPlan>;

  Device(const CompileOptions& options, Rank rank);

  bool tf32() const { return tf32_; }
  KernelLibrary& kernels() { return *kernels_; }

  /// Opens GPU `index`, unless a GPU is open already.
  const std::shared_ptr<Queue>& open(int index = 0);
  /// Null before open().
  Queue* queue() const { return queue_.get(); }

  /// A cuDNN plan for the GPU, or for an H100 if there is no GPU. The plan is null if cuDNN has no acceptable
  /// engine. The result is empty if there is neither a GPU nor cuDNN.
  std::optional<PlanPtr> plan(const ConvolutionProblem& problem);

 private:
  bool tf32_;
  std::shared_ptr<KernelLibrary> kernels_;
  std::mutex opening_;
  std::shared_ptr<Queue> queue_;
  std::map<ConvolutionProblem, PlanPtr> plans_;  ///< for the GPU; guarded by the queue's lock
};

}  // namespace lockstep::detail::inline libaccel::cuda
