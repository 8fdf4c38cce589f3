// A column-major GEMM, with the checks of the reference BLAS. It rounds operands as tensor cores do.

#include <cublas_v2.h>

#include "machine.h"

using namespace stand_in;

struct cublasContext {
  CUstream stream = nullptr;
  void* workspace = nullptr;
};

namespace {

/// A stack of matrices as the product sees them: `rows` by `columns` after the transposition.
struct Matrices {
  Reals values;
  bool transposed;
  std::int64_t rows, columns, leading, stride;

  std::int64_t stored_rows() const { return transposed ? columns : rows; }

  std::int64_t at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return matrix * stride + (transposed ? row * leading + column : column * leading + row);
  }

  void use(std::int64_t matrix, Access access) const {
    for (std::int64_t line = 0; line < (transposed ? rows : columns); ++line)
      touch(values.place(matrix * stride + line * leading), stored_rows() * values.width, access);
  }
};

void multiply(const Matrices& a, const Matrices& b, const Matrices& c, std::int64_t matrix, double scale) {
  a.use(matrix, Access::read);
  b.use(matrix, Access::read);
  c.use(matrix, Access::write);
  for (std::int64_t element = 0; element < c.rows * c.columns; ++element) {
    const std::int64_t row = element % c.rows, column = element / c.rows;
    double total = 0;
    for (std::int64_t k = 0; k < a.columns; ++k)
      total += a.values.get(a.at(matrix, row, k)) * b.values.get(b.at(matrix, k, column));
    c.values.set(c.at(matrix, row, column), scale * total);
  }
}

}  // namespace

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "refused by the stand-in"; }

cublasStatus_t cublasGetProperty(libraryPropertyType /*type*/, int* value) {
  *value = 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t /*bytes*/) {
  handle->workspace = workspace;
  return reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0 ? CUBLAS_STATUS_SUCCESS
                                                                : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, std::int64_t m, std::int64_t n,
    std::int64_t k, const void* alpha, const void* a_data, cudaDataType a_type, std::int64_t lda,
    long long a_stride, const void* b_data, cudaDataType b_type, std::int64_t ldb, long long b_stride,
    const void* beta, void* c_data, cudaDataType c_type, std::int64_t ldc, long long c_stride,
    std::int64_t count, cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const auto reals = [&](const void* data, cudaDataType type) {
    return Reals{const_cast<void*>(data),
                 type == CUDA_R_64F   ? 8U
                 : type == CUDA_R_32F ? 4U
                                      : 2U,
                 compute == CUBLAS_COMPUTE_32F_FAST_TF32};
  };
  const Matrices a{reals(a_data, a_type), op_a != CUBLAS_OP_N, m, k, lda, a_stride};
  const Matrices b{reals(b_data, b_type), op_b != CUBLAS_OP_N, k, n, ldb, b_stride};
  const Matrices c{reals(c_data, c_type), false, m, n, ldc, c_stride};
  for (const Matrices& one : {a, b, c}) {
    if (one.leading < 1 || one.leading < one.stored_rows()) return CUBLAS_STATUS_INVALID_VALUE;
  }
  const bool wide = compute == CUBLAS_COMPUTE_64F;
  const auto number = [&](const void* value) {
    return wide ? *static_cast<const double*>(value) : *static_cast<const float*>(value);
  };
  const bool widens = a_type == CUDA_R_16BF && c_type == CUDA_R_32F;
  if (a_type != b_type || (a_type != c_type && !widens) || wide != (c_type == CUDA_R_64F) ||
      number(beta) != 0 || (a_type == CUDA_R_16BF && compute != CUBLAS_COMPUTE_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  enqueue(handle->stream, [=, scale = number(alpha), workspace = handle->workspace] {
    touch(workspace, 1, Access::write);
    for (std::int64_t matrix = 0; matrix < count; ++matrix) multiply(a, b, c, matrix, scale);
  });
  return CUBLAS_STATUS_SUCCESS;
}
