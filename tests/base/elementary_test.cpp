#include "lockstep/detail/elementary.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

namespace lockstep::detail {
namespace {

struct Function {
  const char* name;
  double (*own)(double);
  long double (*judge)(long double);
};

constexpr std::array<Function, 7> kFunctions = {{{"exp", elementary::exp, expl},
                                                 {"log", elementary::log, logl},
                                                 {"log1p", elementary::log1p, log1pl},
                                                 {"tanh", elementary::tanh, tanhl},
                                                 {"erf", elementary::erf, erfl},
                                                 {"sin", elementary::sin, sinl},
                                                 {"cos", elementary::cos, cosl}}};

testing::AssertionResult agrees(const Function& function, double x) {
  const double found = function.own(x);
  const auto expected = static_cast<double>(function.judge(x));
  const double tolerance = 4e-15 * std::abs(expected) + std::numeric_limits<double>::denorm_min();
  if (std::isnan(expected) ? std::isnan(found) : found == expected || std::abs(found - expected) <= tolerance)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << function.name << '(' << x << ") is " << found << ", expected "
                                     << expected;
}

TEST(Elementary, AgreesWithTheCLibraryAtEveryScale) {
  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<double> unit(-1, 1);
  for (const Function& function : kFunctions) {
    for (int trial = 0; trial < 20'000; ++trial) {
      const double span = std::array{4., 50., 1020.}[trial % 3];
      ASSERT_TRUE(agrees(function, std::ldexp(unit(engine), static_cast<int>(span * unit(engine)))));
    }
  }
}

TEST(Elementary, AgreesAtTheEdges) {
  using Limits = std::numeric_limits<double>;
  for (const Function& function : kFunctions) {
    for (const double x : {0., 1., 709.7, 709.8, 745., 746., std::numbers::pi, std::numbers::pi / 2,
                           Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
      EXPECT_TRUE(agrees(function, x));
      EXPECT_TRUE(agrees(function, -x));
    }
  }
}

}  // namespace
}  // namespace lockstep::detail
