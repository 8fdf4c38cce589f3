// Elementary functions from the basic operations alone, which IEEE 754 defines to the bit. The C library's
// differ in the last place between its versions and between processors. These are within a few units of that
// place.
#pragma once

#include <array>

namespace lockstep::detail::inline libbase::elementary {

double exp(double x);
double log(double x);
double log1p(double x);
double tanh(double x);
double erf(double x);

struct SineAndCosine {
  double sine, cosine;
};
/// Beyond 2⁴⁰, where an angle has few fractional digits left, this is the C library's.
SineAndCosine sincos(double x);
inline double sin(double x) { return sincos(x).sine; }
inline double cos(double x) { return sincos(x).cosine; }

// The constants, for vector code that repeats log() and sincos() step by step.

/// ln 2, as a part whose multiples are exact, and the rest.
inline constexpr double kLn2High = 0x1.62e42feep-1;  // NOLINT(modernize-use-std-numbers)
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
inline constexpr std::array kHalfPi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

/// coefficient(n) for n below `Terms`, the highest first.
template <int Terms>
constexpr std::array<double, Terms> power_series(auto coefficient) {
  std::array<double, Terms> all{};
  for (int n = 0; n < Terms; ++n) all[Terms - 1 - n] = coefficient(n);
  return all;
}

constexpr double inverse_factorial(int n) {
  double factorial = 1;
  for (int factor = 2; factor <= n; ++factor) factorial *= factor;
  return 1 / factorial;
}

inline constexpr auto kLogSeries = power_series<10>([](int n) { return 2. / (2 * n + 3); });
inline constexpr auto kSineSeries = power_series<9>([](int n) { return inverse_factorial(2 * n + 1); });
inline constexpr auto kCosineSeries = power_series<9>([](int n) { return inverse_factorial(2 * n); });

}  // namespace lockstep::detail::inline libbase::elementary
