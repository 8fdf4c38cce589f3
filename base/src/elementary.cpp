#include "lockstep/detail/elementary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace lockstep::detail::inline libbase::elementary {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double polynomial(double x, const auto& highest_first) {
  double sum = 0;
  for (const double next : highest_first) sum = sum * x + next;
  return sum;
}

/// exp(x) - 1, for |x| up to ln 2 / 2.
double small_expm1(double x) {
  static constexpr auto kSeries = power_series<13>([](int n) { return inverse_factorial(n + 2); });
  return x + x * x * polynomial(x, kSeries);
}

}  // namespace

double exp(double x) {
  if (std::isnan(x)) return x;
  x = std::clamp(x, -750., 750.);
  const double doublings = std::floor(x * std::numbers::log2e + 0.5);
  return std::ldexp(1 + small_expm1(x - doublings * kLn2High - doublings * kLn2Low),
                    static_cast<int>(doublings));
}

// ln m = 2 artanh((m - 1) / (m + 1))
double log(double x) {
  if (x == 0) return -kInfinity;
  if (x < 0) return std::numeric_limits<double>::quiet_NaN();
  if (!std::isfinite(x)) return x;
  int doublings = 0;
  double m = std::frexp(x, &doublings);
  if (m < std::numbers::sqrt2 / 2) {
    m *= 2;
    --doublings;
  }
  const double s = (m - 1) / (m + 1);
  const double rest = s * s * s * polynomial(s * s, kLogSeries);
  return doublings * kLn2High + (2 * s + (rest + doublings * kLn2Low));
}

// The factor undoes the rounding of 1 + x.
double log1p(double x) {
  const double sum = 1 + x;
  if (sum == 1 || x == kInfinity) return x;
  return log(sum) * (x / (sum - 1));
}

double tanh(double x) {
  const double twice = 2 * std::min(std::abs(x), 20.);
  const double grown = twice < std::numbers::ln2 / 2 ? small_expm1(twice) : exp(twice) - 1;
  return std::copysign(grown / (grown + 2), x);
}

// Formula 7.1.6 of Abramowitz and Stegun, whose terms all have one sign.
double erf(double x) {
  if (std::isnan(x)) return x;
  if (std::abs(x) >= 6) return std::copysign(1., x);
  double sum = 0;
  double term = std::abs(x);
  for (int odd = 3; sum + term != sum; odd += 2) {
    sum += term;
    term *= 2 * x * x / odd;
  }
  return std::copysign(std::min(2 * std::numbers::inv_sqrtpi * exp(-x * x) * sum, 1.), x);
}

SineAndCosine sincos(double x) {
  if (!(std::abs(x) < 0x1p40)) return {std::sin(x), std::cos(x)};
  const double quarters = std::floor(x * 2 * std::numbers::inv_pi + 0.5);
  for (const double part : kHalfPi) x = quarters == 0 ? x : std::fma(-quarters, part, x);
  const double sine = x * polynomial(-x * x, kSineSeries);
  const double cosine = polynomial(-x * x, kCosineSeries);
  switch (static_cast<std::int64_t>(quarters) & 3) {
    case 0: return {sine, cosine};
    case 1: return {cosine, -sine};
    case 2: return {-sine, -cosine};
    default: return {-cosine, sine};
  }
}

}  // namespace lockstep::detail::inline libbase::elementary
