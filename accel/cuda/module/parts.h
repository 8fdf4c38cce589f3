// What the module needs of each library.
#pragma once

#include "cuda/runtime/toolkit.h"

struct CUstream_st;

namespace lockstep::detail::inline libaccel::cuda {

std::string driver_version();
std::vector<GpuInfo> find_gpus();
std::shared_ptr<Gpu> open_gpu(int index);

std::string nvrtc_version();
std::string compile_cubin(const std::string& source, int architecture);

using Multiplier = std::function<void(const Product&, const std::byte* a, const std::byte* b, std::byte* c)>;
std::string cublas_version();
Multiplier open_cublas(CUstream_st* stream, std::span<std::byte> workspace);

using Streams = std::array<CUstream_st*, kStreams>;
using Planner = std::function<std::unique_ptr<CudnnPlan>(const CudnnProblem&, const EngineLimits&)>;
std::string cudnn_version();
Planner open_cudnn(const Streams& streams);
std::unique_ptr<CudnnPlan> plan_for_described_h100(const CudnnProblem& problem, const EngineLimits& limits);

std::string nccl_version();
NcclId make_nccl_id();
std::unique_ptr<Nccl> open_nccl(const NcclId& id, Rank rank, CUstream_st* stream);

}  // namespace lockstep::detail::inline libaccel::cuda
