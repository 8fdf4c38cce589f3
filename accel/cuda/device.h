#pragma once

#include <optional>

#include "cuda/queue.h"
#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libaccel::cuda {

/// What the steps of one back end share. The GPU is opened late, so that a plan can be explained without one.
class Device {
 public:
  using PlanPtr = std::shared_ptr<const ConvolutionPlan>;

  Device(const CompileOptions& options, Rank rank);

  bool tf32() const { return tf32_; }
  KernelLibrary& kernels() { return *kernels_; }

  /// Opens that GPU, unless one is open already.
  const std::shared_ptr<Queue>& open(int index = 0);
  /// Null until then.
  Queue* queue() const { return queue_.get(); }

  /// A plan for the GPU if there is one, or else for an H100. It is null if cuDNN has no acceptable engine.
  /// Gives nothing where there is neither a GPU nor cuDNN.
  std::optional<PlanPtr> plan(const ConvolutionProblem& problem);

 private:
  bool tf32_;
  std::shared_ptr<KernelLibrary> kernels_;
  std::mutex opening_;
  std::shared_ptr<Queue> queue_;
  std::map<ConvolutionProblem, PlanPtr> plans_;  ///< for the GPU, and guarded by the queue's turns
};

}  // namespace lockstep::detail::inline libaccel::cuda
