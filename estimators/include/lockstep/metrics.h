#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lockstep/array.h"
#include "lockstep/tensor.h"

namespace lockstep {

/// A figure of a whole data set. Its state is added up over the batches and the ranks, and the figure is
/// worked out once, at the end, so it depends on neither the batch size nor the rank count.
struct Metric {
  Tensors state;  ///< sums over one batch, with no batch axis
  std::function<double(const std::vector<Array>& totals)> result;
};

/// What an evaluation gives.
using Metrics = std::map<std::string, double>;

/// One line of JSON.
std::string to_json(const Metrics& metrics);

namespace metrics {

/// The mean of all elements.
Metric mean(const Tensor& values);
/// The share of `predicted` class numbers that equal `labels`.
Metric accuracy(const Tensor& labels, const Tensor& predicted);

}  // namespace metrics
}  // namespace lockstep
