#include <cublas_v2.h>

#include "cuda/module/library.h"
#include "cuda/module/parts.h"

#define CUBLAS(name) LOCKSTEP_IMPORTED(cublas, name)
#define CHECKED(name, ...) check(CUBLAS(name)(__VA_ARGS__), #name)

namespace lockstep::detail::inline libaccel::cuda {
namespace {

const Library& cublas() {
  static const Library kLibrary("cuBLAS", "cublas", CUBLAS_VER_MAJOR);
  return kLibrary;
}

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLAS: ", call, ": ", CUBLAS(cublasGetStatusString)(status));
}

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

cudaDataType data_type(DType dtype) {
  return dtype == DType::float64 ? CUDA_R_64F : dtype == DType::float32 ? CUDA_R_32F : CUDA_R_16BF;
}

// cuBLAS is column-major, so it sees every matrix transposed, and computes C' = B' A'.
template <class Real>
void multiply(cublasHandle_t handle, const Product& p, cublasComputeType_t compute, const std::byte* a,
              const std::byte* b, std::byte* c) {
  const Real one = 1, zero = 0;
  const cudaDataType type = data_type(p.operands);
  CHECKED(cublasGemmStridedBatchedEx_64, handle, operation(p.transpose_b), operation(p.transpose_a), p.n, p.m,
          p.k, &one, b, type, p.transpose_b ? p.k : p.n, p.k * p.n, a, type, p.transpose_a ? p.m : p.k,
          p.m * p.k, &zero, c, data_type(p.result), p.n, p.m * p.n, p.count, compute, CUBLAS_GEMM_DEFAULT);
}

}  // namespace

std::string cublas_version() {
  int major = 0, minor = 0;
  CHECKED(cublasGetProperty, MAJOR_VERSION, &major);
  CHECKED(cublasGetProperty, MINOR_VERSION, &minor);
  return cat("cuBLAS ", major, '.', minor);
}

Multiplier open_cublas(CUstream_st* stream, std::span<std::byte> workspace) {
  cublasHandle_t created = nullptr;
  CHECKED(cublasCreate_v2, &created);
  const std::shared_ptr<cublasContext> handle(created, CUBLAS(cublasDestroy_v2));
  CHECKED(cublasSetStream_v2, created, stream);  // first, since it resets the workspace
  CHECKED(cublasSetWorkspace_v2, created, workspace.data(), workspace.size());
  // Or else the parts of a long sum would be rounded to bfloat16 before they meet.
  CHECKED(cublasSetMathMode, created, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  return [handle](const Product& product, const std::byte* a, const std::byte* b, std::byte* c) {
    if (product.operands == DType::float64)
      return multiply<double>(handle.get(), product, CUBLAS_COMPUTE_64F, a, b, c);
    multiply<float>(handle.get(), product, product.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                    a, b, c);
  };
}

}  // namespace lockstep::detail::inline libaccel::cuda
