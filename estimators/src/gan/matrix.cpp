#include "gan/matrix.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lockstep::detail::inline libestimators {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

void add_multiple(std::span<double> to, double factor, std::span<const double> from) {
  for (std::size_t at = 0; at < to.size(); ++at) to[at] += factor * from[at];
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// A symmetric matrix with three diagonals.
struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;  ///< to the left of each element of the diagonal

  /// By the signs of a Sturm sequence.
  std::int64_t eigenvalues_below(double bound) const {
    std::int64_t count = 0;
    double pivot = 1;
    for (std::size_t at = 0; at < diagonal.size(); ++at) {
      pivot = diagonal[at] - bound - beside[at] * beside[at] / pivot;
      if (pivot == 0) pivot = std::numeric_limits<double>::min();
      if (pivot < 0) ++count;
    }
    return count;
  }
};

/// Householder's reflections keep the eigenvalues. Each clears one row and column, from the last to the
/// first.
Tridiagonal reduced(Matrix matrix) {
  const std::int64_t size = matrix.rows();
  Tridiagonal result{std::vector<double>(size), std::vector<double>(size)};
  for (std::int64_t last = size - 1; last >= 0; --last) {
    const std::span<double> normal = matrix[last].first(last);
    result.diagonal[last] = matrix[last][last];
    const double length = result.beside[last] = std::sqrt(dot(normal, normal));
    if (length == 0) continue;
    normal.back() += std::copysign(length, normal.back());
    const double scale = 2 / dot(normal, normal);
    std::vector<double> image(last);
    for (std::int64_t row = 0; row < last; ++row) add_multiple(image, scale * normal[row], matrix[row]);
    add_multiple(image, -scale / 2 * dot(normal, image), normal);
    for (std::int64_t row = 0; row < last; ++row) {
      add_multiple(matrix[row].first(last), -normal[row], image);
      add_multiple(matrix[row].first(last), -image[row], normal);
    }
  }
  return result;
}

}  // namespace

void Matrix::append(std::span<const double> row) {
  columns = std::ssize(row);
  values.insert(values.end(), row.begin(), row.end());
}

Matrix transposed(const Matrix& matrix) {
  Matrix result(matrix.columns, matrix.rows());
  for (std::int64_t row = 0; row < result.columns; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column)
      result[column][row] = matrix[row][column];
  }
  return result;
}

Matrix product(const Matrix& left, const Matrix& right) {
  constexpr std::int64_t kBand = 32;  // rows of `right` that stay in cache
  const std::int64_t rows = left.rows();
  Matrix result(rows, right.columns);
  for (std::int64_t first = 0; first < left.columns; first += kBand) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t at = first; at < std::min(first + kBand, left.columns); ++at)
        add_multiple(result[row], left[row][at], right[at]);
    }
  }
  return result;
}

// Cholesky's method, with the largest pivot first so that it can stop at the rank.
Matrix square_root_factor(Matrix matrix) {
  const std::int64_t size = matrix.rows();
  Matrix factor(0, size);
  double negligible = 0;
  for (std::int64_t rank = 0; rank < size; ++rank) {
    std::int64_t pivot = 0;
    for (std::int64_t at = 1; at < size; ++at) pivot = matrix[at][at] > matrix[pivot][pivot] ? at : pivot;
    const double largest = matrix[pivot][pivot];
    negligible = std::max(negligible, largest * kEpsilon * static_cast<double>(size));
    if (largest <= negligible) break;
    std::vector<double> row(size);
    add_multiple(row, 1 / std::sqrt(largest), matrix[pivot]);
    for (std::int64_t at = 0; at < size; ++at) add_multiple(matrix[at], -row[at], row);
    factor.append(row);
  }
  return factor;
}

std::vector<double> eigenvalues(Matrix matrix) {
  constexpr int kHalvings = 64;
  const double bound = std::sqrt(dot(matrix.values, matrix.values));
  const Tridiagonal similar = reduced(std::move(matrix));
  std::vector<double> values(similar.diagonal.size());
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    double low = -bound, high = bound;
    for (int halving = 0; halving < kHalvings; ++halving) {
      const double middle = (low + high) / 2;
      (similar.eigenvalues_below(middle) > index ? high : low) = middle;
    }
    values[index] = (low + high) / 2;
  }
  return values;
}

}  // namespace lockstep::detail::inline libestimators
