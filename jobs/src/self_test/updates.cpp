// How much rounding may change an update differs by orders of magnitude: a bias before a batch norm has no
// true gradient at all, and a ReLU that flips moves everything below it. So each variable's yardstick is the
// difference that bfloat16 makes on the trusted device.

#include "self_test/updates.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace lockstep::detail::inline libjobs {
namespace {

constexpr double kReachTolerance = 0.04, kNoiseFactor = 10;
/// A variable that has not moved is off by 1, however much rounding there is.
constexpr double kLoosest = 0.9;
/// An update is known only as well as float32 holds the variable.
constexpr double kResolution = 2e-7;

struct Tolerance {
  double yardsticks, share_of_update;
};

Tolerance tolerance_in(Precision precision) {
  switch (precision) {
    case Precision::float32: return {0.5, 0.005};
    case Precision::tf32: return {1.5, 0.03};
    case Precision::mixed_bfloat16: break;
  }
  return {2.5, 0.03};
}

/// The dot product of (a - from) and (b - from).
double dot(const Array& a, const Array& b, const Array& from) {
  const std::span x = a.values<float>(), y = b.values<float>(), origin = from.values<float>();
  double total = 0;
  for (std::size_t at = 0; at < x.size(); ++at)
    total += (double{x[at]} - origin[at]) * (double{y[at]} - origin[at]);
  return total;
}

double distance(const Array& a, const Array& b) { return std::sqrt(dot(a, a, b)); }

/// Of what `measure` gives for the kernel with each name.
double median_over_kernels(const Variables& variables,
                           const std::function<double(const std::string&)>& measure) {
  std::vector<double> values;
  for (const auto& [name, value] : variables) {
    if (value.dtype() != DType::float32 || value.dims().size() < 2) continue;
    const double own = measure(name);
    values.push_back(std::isfinite(own) ? own : 0);
  }
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

double median_reach(const TrustedStep& trusted, const Variables& found) {
  return median_over_kernels(trusted.before, [&](const std::string& name) {
    const Array &before = trusted.before.at(name), &expected = trusted.in_float32.at(name);
    return dot(found.at(name), expected, before) / dot(expected, expected, before);
  });
}

double update_of(const TrustedStep& trusted, const std::string& name) {
  return distance(trusted.in_float32.at(name), trusted.before.at(name));
}

double rounding_of(const TrustedStep& trusted, const std::string& name) {
  return distance(trusted.in_mixed_precision.at(name), trusted.in_float32.at(name));
}

}  // namespace

bool UpdateVerdict::has_right_reach() const { return std::abs(reach - 1) <= kReachTolerance; }

UpdateVerdict judge_updates(const TrustedStep& trusted, const Variables& found, Precision precision) {
  const Tolerance tolerance = tolerance_in(precision);
  UpdateVerdict verdict{.reach = median_reach(trusted, found)};
  if (precision == Precision::mixed_bfloat16)
    verdict.reach /= median_reach(trusted, trusted.in_mixed_precision);
  const double usual_share = median_over_kernels(trusted.before, [&](const std::string& name) {
    return rounding_of(trusted, name) / update_of(trusted, name);
  });
  verdict.usual_allowance = tolerance.yardsticks * usual_share + tolerance.share_of_update;
  for (const auto& [name, before] : trusted.before) {
    const Array& expected = trusted.in_float32.at(name);
    if (found.at(name) == expected) continue;
    if (before.dtype() != DType::float32) {
      verdict.misses.push_back({name, 1, 0});
      continue;
    }
    const double update = distance(expected, before), error = distance(found.at(name), expected);
    const double rounding = rounding_of(trusted, name);
    // A variable of few elements may have been lucky, so it is allowed what most kernels need.
    double allowed = std::min(
        tolerance.yardsticks * std::max(rounding, usual_share * update) + tolerance.share_of_update * update,
        kLoosest * update);
    // Where the true gradient is next to nothing, there is only rounding, which other kernels may make far
    // larger.
    if (rounding > update) allowed = kNoiseFactor * tolerance.yardsticks * rounding;
    allowed += kResolution * distance(expected, Array(expected.dtype(), expected.dims()));
    const double share = std::isnan(error) ? HUGE_VAL : error / allowed;
    verdict.largest_share = std::max(verdict.largest_share, share);
    if (share > 1) verdict.misses.push_back({name, share * allowed / update, allowed / update});
  }
  std::ranges::stable_sort(verdict.misses, std::greater(), [](const UpdateVerdict::Miss& miss) {
    return miss.allowed > 0 && std::isfinite(miss.allowed) ? miss.error / miss.allowed : HUGE_VAL;
  });
  return verdict;
}

}  // namespace lockstep::detail::inline libjobs
