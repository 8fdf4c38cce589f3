// The module has one file for each library.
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

using Planner = std::function<std::unique_ptr<ConvolutionPlan>(const ConvolutionProblem&)>;
std::string cudnn_version();
Planner open_cudnn(CUstream_st* stream);
std::unique_ptr<ConvolutionPlan> plan_for_described_h100(const ConvolutionProblem& problem);

std::string nccl_version();
NcclId make_nccl_id();
std::unique_ptr<Nccl> open_nccl(const NcclId& id, Rank rank, CUstream_st* stream);

}  // namespace lockstep::detail::inline libaccel::cuda
