// A column-major GEMM, with the checks of the reference BLAS.

#include <cublas_v2.h>

#include "machine.h"

using namespace stand_in;

struct cublasContext {
  CUstream stream = nullptr;
};

namespace {

/// A stack of matrices as the product sees them: `rows` by `columns` after the transposition.
struct Matrices {
  const void* data;
  bool transposed;
  std::int64_t rows, columns, leading, stride;

  std::int64_t stored_rows() const { return transposed ? columns : rows; }

  template <class Real>
  Real& at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    auto* const values = static_cast<Real*>(const_cast<void*>(data));
    return values[matrix * stride + (transposed ? row * leading + column : column * leading + row)];
  }

  template <class Real>
  void use(std::int64_t matrix, Access access) const {
    for (std::int64_t line = 0; line < (transposed ? rows : columns); ++line)
      touch(&at<Real>(matrix, 0, 0) + line * leading, stored_rows() * sizeof(Real), access);
  }
};

template <class Real>
cublasStatus_t multiply(CUstream stream, const void* alpha, const void* beta, Matrices a, Matrices b,
                        Matrices c, std::int64_t count) {
  if (*static_cast<const Real*>(beta) != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  enqueue(stream, [=, scale = *static_cast<const Real*>(alpha)] {
    for (std::int64_t matrix = 0; matrix < count; ++matrix) {
      a.use<Real>(matrix, Access::read);
      b.use<Real>(matrix, Access::read);
      c.use<Real>(matrix, Access::write);
      for (std::int64_t element = 0; element < c.rows * c.columns; ++element) {
        const std::int64_t row = element % c.rows, column = element / c.rows;
        Real total = 0;
        for (std::int64_t k = 0; k < a.columns; ++k)
          total += a.at<Real>(matrix, row, k) * b.at<Real>(matrix, k, column);
        c.at<Real>(matrix, row, column) = scale * total;
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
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

cublasStatus_t cublasSetWorkspace(cublasHandle_t /*handle*/, void* workspace, std::size_t /*bytes*/) {
  return reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0 ? CUBLAS_STATUS_SUCCESS
                                                                : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, std::int64_t m, std::int64_t n,
    std::int64_t k, const void* alpha, const void* a_data, cudaDataType a_type, std::int64_t lda,
    long long a_stride, const void* b_data, cudaDataType b_type, std::int64_t ldb, long long b_stride,
    const void* beta, void* c_data, cudaDataType c_type, std::int64_t ldc, long long c_stride,
    std::int64_t count, cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const Matrices a{a_data, op_a != CUBLAS_OP_N, m, k, lda, a_stride};
  const Matrices b{b_data, op_b != CUBLAS_OP_N, k, n, ldb, b_stride};
  const Matrices c{c_data, false, m, n, ldc, c_stride};
  for (const Matrices& one : {a, b, c}) {
    if (one.leading < 1 || one.leading < one.stored_rows()) return CUBLAS_STATUS_INVALID_VALUE;
  }
  const bool wide = compute == CUBLAS_COMPUTE_64F;
  if (a_type != c_type || b_type != c_type || c_type != (wide ? CUDA_R_64F : CUDA_R_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return (wide ? multiply<double> : multiply<float>)(handle->stream, alpha, beta, a, b, c, count);
}
