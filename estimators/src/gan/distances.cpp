#include "gan/distances.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/threefry.h"

namespace lockstep::detail::inline libestimators {
namespace {

constexpr std::int64_t kBlockRows = 1024;

double count_of(const Matrix& samples) { return static_cast<double>(samples.rows()); }

std::vector<double> mean_row(const Matrix& samples) {
  std::vector<double> mean(samples.columns);
  for (std::size_t at = 0; at < samples.values.size(); ++at) mean[at % mean.size()] += samples.values[at];
  for (double& total : mean) total /= count_of(samples);
  return mean;
}

Matrix covariance(Matrix samples, const std::vector<double>& mean) {
  const double scale = 1 / std::sqrt(count_of(samples) - 1);
  for (std::size_t at = 0; at < samples.values.size(); ++at)
    samples.values[at] = (samples.values[at] - mean[at % mean.size()]) * scale;
  return product(transposed(samples), samples);
}

/// Over all pairs of a row of `a` and one of `b`, but for a row with itself.
double mean_kernel(const Matrix& a, const Matrix& b) {
  const Matrix products = product(a, transposed(b));
  double total = 0;
  double pairs = 0;
  for (std::int64_t row = 0; row < products.rows(); ++row) {
    for (std::int64_t column = 0; column < products.columns; ++column) {
      if (&a == &b && row == column) continue;
      const double base = products[row][column] / static_cast<double>(a.columns) + 1;
      total += base * base * base;
      ++pairs;
    }
  }
  return total / pairs;
}

Matrix every_nth_row(const Matrix& samples, std::int64_t first, std::int64_t stride) {
  Matrix chosen;
  for (std::int64_t row = first; row < samples.rows(); row += stride) chosen.append(samples[row]);
  return chosen;
}

/// A row for each direction.
Matrix sorted_projections(const Matrix& samples, const Matrix& directions) {
  Matrix projections = transposed(product(samples, directions));
  for (std::int64_t row = 0; row < projections.rows(); ++row) std::ranges::sort(projections[row]);
  return projections;
}

bool is_finite(const Matrix& samples) {
  return std::ranges::all_of(samples.values, [](double value) { return std::isfinite(value); });
}

}  // namespace

double frechet_distance(const Matrix& real, const Matrix& fake) {
  if (real.rows() < 2 || !is_finite(real) || !is_finite(fake)) return std::nan("");
  const std::vector<double> real_mean = mean_row(real);
  const std::vector<double> fake_mean = mean_row(fake);
  const Matrix real_spread = covariance(real, real_mean);
  const Matrix fake_spread = covariance(fake, fake_mean);
  double distance = 0;
  for (std::int64_t at = 0; at < real.columns; ++at)
    distance += std::pow(real_mean[at] - fake_mean[at], 2) + real_spread[at][at] + fake_spread[at][at];
  // With FᵀF for one covariance, their product has the eigenvalues of a symmetric matrix.
  const Matrix factor = square_root_factor(real_spread);
  for (const double value : eigenvalues(product(product(factor, fake_spread), transposed(factor))))
    distance -= 2 * std::sqrt(std::max(value, 0.0));
  return std::max(distance, 0.0);
}

double kernel_distance(const Matrix& real, const Matrix& fake) {
  const std::int64_t blocks = ceil_div(real.rows(), kBlockRows);
  double total = 0;
  for (std::int64_t block = 0; block < blocks; ++block) {
    const Matrix a = every_nth_row(real, block, blocks);
    const Matrix b = every_nth_row(fake, block, blocks);
    total += mean_kernel(a, a) + mean_kernel(b, b) - 2 * mean_kernel(a, b);
  }
  return total / static_cast<double>(blocks);
}

double classifier_score(const Matrix& probabilities) {
  const std::vector<double> mean = mean_row(probabilities);
  double divergence = 0;
  for (std::size_t at = 0; at < probabilities.values.size(); ++at) {
    if (const double share = probabilities.values[at]; share != 0)
      divergence += share * std::log(share / mean[at % mean.size()]);
  }
  return std::exp(divergence / count_of(probabilities));
}

Matrix random_directions(std::int64_t size, std::int64_t count) {
  constexpr std::uint64_t kKey = stream_key("directions");
  Matrix directions(count, size);
  for (std::int64_t row = 0; row < count; ++row) {
    double squares = 0;
    for (std::int64_t at = 0; at < size; ++at) {
      const std::uint64_t bits = threefry(kKey, row * size + at);
      const double radius = std::sqrt(-2 * std::log1p(-unit_interval(bits)));  // Box-Muller
      directions[row][at] = radius * std::cos(2 * std::numbers::pi * unit_interval(bits >> 32));
      squares += directions[row][at] * directions[row][at];
    }
    for (double& value : directions[row]) value /= std::sqrt(squares);
  }
  return transposed(directions);
}

double sliced_wasserstein_distance(const Matrix& real, const Matrix& fake, const Matrix& directions) {
  if (!is_finite(real) || !is_finite(fake)) return std::nan("");
  const Matrix a = sorted_projections(real, directions);
  const Matrix b = sorted_projections(fake, directions);
  double total = 0;
  for (std::size_t at = 0; at < a.values.size(); ++at) total += std::abs(a.values[at] - b.values[at]);
  return total / static_cast<double>(a.values.size());
}

}  // namespace lockstep::detail::inline libestimators
