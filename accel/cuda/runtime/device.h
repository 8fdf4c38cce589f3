#pragma once

#include <optional>

#include "cuda/runtime/queue.h"
#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libaccel::cuda {

/// The state that the steps of one back end share. The GPU is opened lazily, so explaining a plan needs none.
class Device {
 public:
  using PlanPtr = std::shared_ptr<CudnnPlan>;

  Device(const CompileOptions& options, Rank rank);

  /// False for a GPU before Ampere, and true if there is none to ask.
  bool multiplies_bfloat16() const;
  KernelLibrary& kernels() { return *kernels_; }

  /// Opens GPU `index`, unless a GPU is open already.
  const std::shared_ptr<Queue>& open(int index = 0);
  /// Null before open().
  Queue* queue() const { return queue_.get(); }

  /// A cuDNN plan for the GPU, or for an H100 if there is no GPU. The plan is null if cuDNN has no acceptable
  /// engine. The result is empty if only a GPU could tell.
  std::optional<PlanPtr> plan(const CudnnProblem& problem);

 private:
  bool uses_graphs_;
  EngineLimits limits_;
  std::shared_ptr<KernelLibrary> kernels_;
  std::mutex opening_;
  std::shared_ptr<Queue> queue_;
  std::mutex planning_;
  std::map<CudnnProblem, PlanPtr> plans_;  ///< for the GPU; guarded by the queue's lock
  std::map<CudnnProblem, std::optional<PlanPtr>> plans_for_h100_;
};

}  // namespace lockstep::detail::inline libaccel::cuda
