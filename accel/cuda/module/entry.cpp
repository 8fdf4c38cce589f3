#include "cuda/module/parts.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

class Libraries final : public Toolkit {
 public:
  std::string version(Part part) override {
    switch (part) {
      case Part::driver: return driver_version();
      case Part::nvrtc: return nvrtc_version();
      case Part::cublas: return cublas_version();
      case Part::cudnn: return cudnn_version();
      case Part::nccl: break;
    }
    return nccl_version();
  }
  std::vector<GpuInfo> gpus() override { return find_gpus(); }
  std::shared_ptr<Gpu> open(int index) override { return open_gpu(index); }
  std::string compile(const std::string& source, int architecture) override {
    return compile_cubin(source, architecture);
  }
  std::unique_ptr<CudnnPlan> plan_for_h100(const CudnnProblem& problem, const EngineLimits& limits) override {
    return plan_for_described_h100(problem, limits);
  }
  NcclId new_nccl_id() override { return make_nccl_id(); }
};

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cuda

[[gnu::visibility("default")]] lockstep::detail::cuda::Toolkit* lockstep_cuda_toolkit(int version) {
  static lockstep::detail::cuda::Libraries libraries;
  return version == lockstep::detail::cuda::kToolkitVersion ? &libraries : nullptr;
}
