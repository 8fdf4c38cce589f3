#include "gan_quality/distances.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "lockstep/detail/elementary.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/threefry.h"

namespace lockstep::detail::inline libestimators {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Solver = Eigen::SelfAdjointEigenSolver<MatrixXd>;

constexpr std::int64_t kBlockRows = 1024;

/// A column for each `stride`-th row from `first`.
MatrixXd as_columns(const Matrix& matrix, std::int64_t first = 0, std::int64_t stride = 1) {
  MatrixXd columns(matrix.columns, ceil_div(matrix.rows() - first, stride));
  for (std::int64_t at = 0; at < columns.cols(); ++at)
    std::ranges::copy(matrix[first + at * stride], columns.col(at).data());
  return columns;
}

/// Of each column of `a` with each of `b`. All products use this, since Eigen's are slow to compile.
MatrixXd dots(const MatrixXd& a, const MatrixXd& b) { return a.transpose() * b; }

VectorXd mean_row(const Matrix& samples) { return as_columns(samples).rowwise().mean(); }

MatrixXd deviations(const Matrix& samples) {
  return (as_columns(samples).colwise() - mean_row(samples)).transpose();
}

MatrixXd covariance(const Matrix& samples) {
  const MatrixXd centered = deviations(samples);
  return dots(centered, centered) / static_cast<double>(samples.rows() - 1);
}

/// An F with FFᵀ = `spread`. It drops eigenvalues that are only rounding, which a root would magnify.
MatrixXd square_root_factor(const MatrixXd& spread) {
  const Solver solver(spread);
  const double negligible =
      spread.maxCoeff() * std::numeric_limits<double>::epsilon() * static_cast<double>(spread.rows());
  const std::int64_t rank = std::max<std::int64_t>((solver.eigenvalues().array() > negligible).count(), 1);
  return solver.eigenvectors().rightCols(rank) * solver.eigenvalues().tail(rank).cwiseSqrt().asDiagonal();
}

/// Over all pairs of a column of `a` and one of `b`, but for a column with itself.
double mean_kernel(const MatrixXd& a, const MatrixXd& b) {
  MatrixXd kernel = (dots(a, b).array() / static_cast<double>(a.rows()) + 1).cube();
  if (&a == &b) kernel.diagonal().setZero();
  return kernel.sum() / static_cast<double>(kernel.size() - (&a == &b ? a.cols() : 0));
}

/// A column for each direction.
MatrixXd sorted_projections(const Matrix& samples, const Matrix& directions) {
  MatrixXd projections = dots(as_columns(samples), as_columns(directions).transpose());
  for (auto column : projections.colwise()) std::sort(column.data(), column.data() + column.size());
  return projections;
}

/// Calls `visit` with the squared distances from each column of `points` to all of `cloud`.
void for_each_point(const MatrixXd& points, const MatrixXd& cloud,
                    const std::function<void(VectorXd&)>& visit) {
  constexpr std::int64_t kPointsAtOnce = 256;
  const VectorXd lengths = cloud.colwise().squaredNorm();
  for (std::int64_t first = 0; first < points.cols(); first += kPointsAtOnce) {
    const MatrixXd some = points.middleCols(first, std::min(kPointsAtOnce, points.cols() - first));
    const MatrixXd products = dots(cloud, some);
    for (std::int64_t at = 0; at < some.cols(); ++at) {
      VectorXd distances = (lengths - 2 * products.col(at)).array() + some.col(at).squaredNorm();
      visit(distances);
    }
  }
}

bool is_finite(const Matrix& samples) {
  return std::ranges::all_of(samples.values, [](double value) { return std::isfinite(value); });
}

}  // namespace

double frechet_distance(const Matrix& real, const Matrix& fake) {
  if (real.rows() < 2 || !is_finite(real) || !is_finite(fake)) return std::nan("");
  const MatrixXd real_spread = covariance(real);
  const MatrixXd fake_spread = covariance(fake);
  double distance =
      (mean_row(real) - mean_row(fake)).squaredNorm() + real_spread.trace() + fake_spread.trace();
  // With FFᵀ for one covariance, their product has the eigenvalues of a symmetric matrix.
  const MatrixXd factor = square_root_factor(real_spread);
  const Solver solver(dots(factor, dots(fake_spread, factor)), Eigen::EigenvaluesOnly);
  for (const double value : solver.eigenvalues()) distance -= 2 * std::sqrt(std::max(value, 0.0));
  return std::max(distance, 0.0);
}

double kernel_distance(const Matrix& real, const Matrix& fake) {
  const std::int64_t blocks = ceil_div(real.rows(), kBlockRows);
  double total = 0;
  for (std::int64_t block = 0; block < blocks; ++block) {
    const MatrixXd a = as_columns(real, block, blocks);
    const MatrixXd b = as_columns(fake, block, blocks);
    total += mean_kernel(a, a) + mean_kernel(b, b) - 2 * mean_kernel(a, b);
  }
  return total / static_cast<double>(blocks);
}

double share_within(const Matrix& points, const Matrix& cloud) {
  constexpr std::int64_t kNeighbour = 3, kMostRows = 10'000;
  if (cloud.rows() <= kNeighbour || !is_finite(points) || !is_finite(cloud)) return std::nan("");
  const std::int64_t stride = ceil_div(cloud.rows(), kMostRows);  // the rows may be sorted by class
  const MatrixXd centres = as_columns(cloud, 0, stride);
  const std::int64_t count = centres.cols();
  VectorXd radii(count);
  std::int64_t next = 0, inside = 0;
  for_each_point(centres, centres, [&](VectorXd& distances) {
    std::nth_element(distances.data(), distances.data() + kNeighbour, distances.data() + count);
    radii[next++] = distances[kNeighbour];  // the nearest is the row itself
  });
  for_each_point(as_columns(points, 0, stride), centres,
                 [&](VectorXd& distances) { inside += (distances.array() <= radii.array()).any() ? 1 : 0; });
  return static_cast<double>(inside) / static_cast<double>(count);
}

double classifier_score(const Matrix& probabilities) {
  const VectorXd mean = mean_row(probabilities);
  double divergence = 0;
  for (std::int64_t at = 0; at < std::ssize(probabilities.values); ++at) {
    if (const double share = probabilities.values[at]; share != 0)
      divergence += share * elementary::log(share / mean[at % mean.size()]);
  }
  return elementary::exp(divergence / static_cast<double>(probabilities.rows()));
}

double spread_of(const Matrix& samples) {
  const double spread =
      std::sqrt(deviations(samples).squaredNorm() / static_cast<double>(samples.values.size()));
  return spread > 1e-6 ? spread : 1;
}

Matrix random_directions(std::int64_t size, std::int64_t count) {
  constexpr std::uint64_t kKey = stream_key("directions");
  Matrix directions(size, count);
  for (std::int64_t column = 0; column < count; ++column) {
    VectorXd normal(size);
    for (std::int64_t at = 0; at < size; ++at) {
      const std::uint64_t bits = threefry(kKey, column * size + at);
      const double radius = std::sqrt(-2 * elementary::log1p(-unit_interval(bits)));  // Box-Muller
      normal[at] = radius * elementary::cos(2 * std::numbers::pi * unit_interval(bits >> 32));
    }
    normal /= normal.norm();
    for (std::int64_t at = 0; at < size; ++at) directions[at][column] = normal[at];
  }
  return directions;
}

double sliced_wasserstein_distance(const Matrix& real, const Matrix& fake, const Matrix& directions) {
  if (!is_finite(real) || !is_finite(fake)) return std::nan("");
  const MatrixXd gaps = sorted_projections(real, directions) - sorted_projections(fake, directions);
  return gaps.lpNorm<1>() / static_cast<double>(gaps.size());
}

}  // namespace lockstep::detail::inline libestimators
