// The one-dimensional transforms, by the Toom-Cook construction: evaluate two polynomials at some points, and
// interpolate their product. The last point is at infinity, where a polynomial is its leading coefficient.
#pragma once

#include <array>

#include "cpu/winograd/transforms.h"

namespace lockstep::detail::inline libaccel::cpu::winograd {

struct Matrix {
  int rows, columns;
  std::array<std::array<float, 6>, 6> at{};

  constexpr Matrix transposed() const {
    Matrix result{columns, rows};
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) result.at[column][row] = at[row][column];
    }
    return result;
  }
};

/// Mixing 2 with -1/2 keeps the coefficients near 1, and so the rounding errors small.
inline constexpr std::array kFinitePoints = {0.0, 1.0, -1.0, 2.0, -0.5};

/// The coefficients of the product of (x - p) over the first `count` points p, but for the one at `skipped`.
constexpr std::array<double, 6> vanishing_polynomial(int count, int skipped) {
  std::array<double, 6> coefficients = {1};
  for (int point = 0; point < count; ++point) {
    if (point == skipped) continue;
    for (int power = 5; power >= 0; --power)
      coefficients[power] =
          (power > 0 ? coefficients[power - 1] : 0) - kFinitePoints[point] * coefficients[power];
  }
  return coefficients;
}

/// The transform from a tile's cells to its points, along an axis with `size` taps (at most `taps`).
constexpr Matrix cells_to_points(Convolution::Role role, int taps, int size) {
  const int finite = Filter::points(taps) - 1;
  Matrix matrix{Filter::points(size), Filter::cells(role, size)};
  for (int point = 0; point < matrix.rows; ++point) {
    std::array<float, 6>& row = matrix.at[point];
    if (role == Convolution::image) {
      const std::array coefficients = vanishing_polynomial(finite, point);
      for (int cell = 0; cell < matrix.columns; ++cell) row[cell] = static_cast<float>(coefficients[cell]);
    } else if (point == finite) {
      row[matrix.columns - 1] = 1;
    } else {
      double power = 1;
      for (int other = 0; role == Convolution::kernel && other < finite; ++other) {
        if (other != point) power /= kFinitePoints[point] - kFinitePoints[other];
      }
      for (int cell = 0; cell < matrix.columns; ++cell, power *= kFinitePoints[point])
        row[cell] = static_cast<float>(power);
    }
  }
  return matrix;
}

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
