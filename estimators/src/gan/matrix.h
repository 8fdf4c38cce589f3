// The little linear algebra that the distances need, in double precision on the host.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lockstep::detail::inline libestimators {

/// Row-major.
struct Matrix {
  Matrix() = default;
  Matrix(std::int64_t rows, std::int64_t width) : columns(width), values(rows * width) {}

  std::int64_t rows() const { return columns == 0 ? 0 : std::ssize(values) / columns; }
  std::span<double> operator[](std::int64_t row) { return std::span(values).subspan(row * columns, columns); }
  std::span<const double> operator[](std::int64_t row) const {
    return std::span(values).subspan(row * columns, columns);
  }
  void append(std::span<const double> row);

  std::int64_t columns = 0;
  std::vector<double> values;
};

Matrix transposed(const Matrix& matrix);
Matrix product(const Matrix& left, const Matrix& right);
/// For a positive semi-definite `matrix`, an F with FᵀF = matrix and as many rows as that has rank.
Matrix square_root_factor(Matrix matrix);
/// Of a symmetric matrix, in rising order.
std::vector<double> eigenvalues(Matrix matrix);

}  // namespace lockstep::detail::inline libestimators
