#include "cuda/runtime/device.h"

#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

bool has_gpu() {
  try {
    return !toolkit().gpus().empty();
  } catch (const InputError&) {
    return false;
  }
}

std::filesystem::path listing_of(const CompileOptions& options, Rank rank) {
  if (options.switches.dump_dir.empty() || rank.index != 0) return {};
  return std::filesystem::path(options.switches.dump_dir) / "kernels.cu";
}

}  // namespace

Device::Device(const CompileOptions& options, Rank rank)
    : tf32_(options.precision != Precision::float32),
      kernels_(std::make_shared<KernelLibrary>(listing_of(options, rank))) {}

const std::shared_ptr<Queue>& Device::open(int index) {
  const std::scoped_lock lock(opening_);
  if (!queue_) queue_ = std::make_shared<Queue>(toolkit().open(index), kernels_);
  return queue_;
}

std::optional<Device::PlanPtr> Device::plan(const ConvolutionProblem& problem) {
  if (!queue_ && !has_gpu()) {
    try {
      return toolkit().plan_for_h100(problem);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  PlanPtr found;
  open()->run_locked([&] {
    const bool entry = plans_.contains(problem);
    if (!entry) plans_.emplace(problem, queue_->gpu().plan(problem));
    found = plans_.at(problem);
    if (entry || found) return;
    warn("cuDNN has no repeatable engine for a convolution of [", join(problem.dims[0]), "] by [",
         join(problem.dims[1]), "], so a slow kernel computes it");
  });
  return found;
}

}  // namespace lockstep::detail::inline libaccel::cuda
