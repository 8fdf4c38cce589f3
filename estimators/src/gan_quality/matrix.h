#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lockstep::detail::inline libestimators {

/// Row-major, and grows by rows. Eigen is slow to compile, so only distances.cpp does algebra on it.
struct Matrix {
  Matrix() = default;
  Matrix(std::int64_t rows, std::int64_t width) : columns(width), values(rows * width) {}

  std::int64_t rows() const { return columns == 0 ? 0 : std::ssize(values) / columns; }
  std::span<double> operator[](std::int64_t row) { return std::span(values).subspan(row * columns, columns); }
  std::span<const double> operator[](std::int64_t row) const {
    return std::span(values).subspan(row * columns, columns);
  }
  void append(std::span<const double> row) {
    columns = std::ssize(row);
    values.insert(values.end(), row.begin(), row.end());
  }

  std::int64_t columns = 0;
  std::vector<double> values;
};

}  // namespace lockstep::detail::inline libestimators
