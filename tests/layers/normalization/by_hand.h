#pragma once

#include <cmath>
#include <functional>
#include <map>

#include "layers/traced.h"

namespace lockstep::test {

/// Normalises in plain float64 loops. Elements for whose indices `group` gives the same number share
/// statistics.
inline Array normalized_by_hand(const Array& x, const std::function<std::int64_t(const Dims& index)>& group) {
  std::map<std::int64_t, Dims> members;
  for (std::int64_t at = 0; at < x.size(); ++at) {
    Dims index(x.dims().size());
    for (std::int64_t axis = std::ssize(index) - 1, rest = at; axis >= 0; rest /= x.dims()[axis--])
      index[axis] = rest % x.dims()[axis];
    members[group(index)].push_back(at);
  }
  Array result(DType::float64, x.dims());
  for (const auto& [key, places] : members) {
    double mean = 0;
    double variance = 0;
    for (const std::int64_t at : places) mean += x.at(at) / static_cast<double>(places.size());
    for (const std::int64_t at : places)
      variance += std::pow(x.at(at) - mean, 2) / static_cast<double>(places.size());
    for (const std::int64_t at : places) result.set(at, (x.at(at) - mean) / std::sqrt(variance + 1e-3));
  }
  return result;
}

inline double largest_gap(const Array& a, const Array& b) {
  double gap = 0;
  for (std::int64_t at = 0; at < a.size(); ++at) {
    const double own = std::abs(a.at(at) - b.at(at));
    if (!(own <= gap)) gap = std::isnan(own) ? HUGE_VAL : own;
  }
  return gap;
}

}  // namespace lockstep::test
