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

/// What an evaluation gives: figures by name, in the order of their names.
class Metrics {
 public:
  double at(const std::string& name) const;
  bool contains(const std::string& name) const { return figures_.contains(name); }
  double& operator[](const std::string& name) { return figures_[name]; }

  auto begin() const { return figures_.begin(); }
  auto end() const { return figures_.end(); }

 private:
  std::map<std::string, double> figures_;
};

/// One line of JSON.
std::string to_json(const Metrics& metrics);

namespace metrics {

/// The mean of all elements.
Metric mean(const Tensor& values);
/// The share of `predicted` class numbers that equal `labels`.
Metric accuracy(const Tensor& labels, const Tensor& predicted);

}  // namespace metrics
}  // namespace lockstep
