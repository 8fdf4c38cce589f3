#pragma once

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "lockstep/tensor.h"

namespace lockstep {

/// A function of one tensor, or Keras's name for one, such as "relu". The default is linear.
class Activation {
 public:
  Activation() = default;
  Activation(const std::string& name);
  Activation(const char* name) : Activation(std::string(name)) {}
  template <class Function>
    requires(!std::is_same_v<Function, Activation> && std::is_invocable_r_v<Tensor, Function, const Tensor&>)
  Activation(Function function) : function_(std::move(function)) {}

  Tensor operator()(const Tensor& x) const { return function_ ? function_(x) : x; }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

Activation leaky_relu(double negative_slope);
Activation elu(double alpha);

struct ReluOptions {
  std::optional<double> max_value = {};
  double negative_slope = 0;  ///< the slope below the threshold
  double threshold = 0;
};
/// Keras's ReLU layer. With a threshold alone it is ThresholdedReLU.
Activation general_relu(const ReluOptions& options);

}  // namespace lockstep
