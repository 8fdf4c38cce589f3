#include "cuda/runtime/device.h"

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

bool has_gpu() {
  try {
    return !toolkit().gpus().empty();
  } catch (const InputError&) {
    return false;
  }
}

std::optional<Device::PlanPtr> plan_without_gpu(const CudnnProblem& problem, const EngineLimits& limits) {
  try {
    Device::PlanPtr plan = toolkit().plan_for_h100(problem, limits);
    // cuDNN compiles its kernels for attention as it plans them, and needs a driver to load them into.
    if (!plan && std::holds_alternative<AttentionProblem>(problem)) return std::nullopt;
    return plan;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::filesystem::path listing_of(const CompileOptions& options, Rank rank) {
  if (options.switches.dump_dir.empty() || rank.index != 0) return {};
  return std::filesystem::path(options.switches.dump_dir) / "kernels.cu";
}

}  // namespace

Device::Device(const CompileOptions& options, Rank rank)
    : uses_graphs_(options.switches.cuda_graphs),
      limits_{options.switches.cudnn_workspace_megabytes * 1'000'000, options.switches.cudnn_barred_engines},
      kernels_(std::make_shared<KernelLibrary>(listing_of(options, rank))) {}

const std::shared_ptr<Queue>& Device::open(int index) {
  const std::scoped_lock lock(opening_);
  if (!queue_) queue_ = std::make_shared<Queue>(toolkit().open(index), kernels_, uses_graphs_);
  return queue_;
}

bool Device::multiplies_bfloat16() const {
  constexpr int kAmpere = 80;
  if (queue_) return queue_->gpu().info().architecture >= kAmpere;
  return !has_gpu() || toolkit().gpus().front().architecture >= kAmpere;
}

std::optional<Device::PlanPtr> Device::plan(const CudnnProblem& problem) {
  if (!queue_ && !has_gpu()) {
    const std::scoped_lock lock(planning_);
    if (!plans_for_h100_.contains(problem)) plans_for_h100_[problem] = plan_without_gpu(problem, limits_);
    return plans_for_h100_.at(problem);
  }
  PlanPtr found;
  open()->run_locked([&] {
    if (!plans_.contains(problem)) plans_.emplace(problem, queue_->gpu().plan(problem, limits_));
    found = plans_.at(problem);
  });
  return found;
}

}  // namespace lockstep::detail::inline libaccel::cuda
