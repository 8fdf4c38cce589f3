#include "lockstep/activation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

struct NamedActivation {
  std::string_view name;
  Tensor (*function)(const Tensor&);
};

using detail::capped_relu;

/// The inner choice keeps the branch that is not taken, and so its gradient, finite.
Tensor exponential_linear(const Tensor& x, double alpha) {
  const Tensor positive = greater(x, 0);
  return select(positive, x, (exp(select(positive, 0, x)) - 1) * alpha);
}

Tensor hard_sigmoid(const Tensor& x) { return capped_relu(x + 3, 6) / 6; }
Tensor hard_silu(const Tensor& x) { return x * hard_sigmoid(x); }
Tensor silu(const Tensor& x) { return x * sigmoid(x); }

constexpr std::array kActivations = {
    NamedActivation{"linear", [](const Tensor& x) { return x; }},
    NamedActivation{"relu", relu},
    NamedActivation{"relu6", [](const Tensor& x) { return capped_relu(x, 6); }},
    NamedActivation{"leaky_relu", [](const Tensor& x) { return leaky_relu(x, 0.2); }},
    NamedActivation{"elu", [](const Tensor& x) { return exponential_linear(x, 1); }},
    NamedActivation{
        "selu",
        [](const Tensor& x) { return exponential_linear(x, 1.6732632423543772) * 1.0507009873554805; }},
    NamedActivation{"gelu",
                    [](const Tensor& x) { return x * 0.5 * (1 + erf(x * (std::numbers::sqrt2 / 2))); }},
    NamedActivation{"approximate_gelu",
                    [](const Tensor& x) {
                      return x * 0.5 *
                             (1 + tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * square(x))));
                    }},
    NamedActivation{"silu", silu},
    NamedActivation{"swish", silu},
    NamedActivation{"hard_silu", hard_silu},
    NamedActivation{"hard_swish", hard_silu},
    NamedActivation{"mish", [](const Tensor& x) { return x * tanh(softplus(x)); }},
    NamedActivation{"sigmoid", sigmoid},
    NamedActivation{"hard_sigmoid", hard_sigmoid},
    NamedActivation{"keras2_hard_sigmoid", [](const Tensor& x) { return capped_relu(x * 0.2 + 0.5, 1); }},
    NamedActivation{"softmax", [](const Tensor& x) { return softmax(x); }},
    NamedActivation{"log_softmax", [](const Tensor& x) { return log_softmax(x); }},
    NamedActivation{"softplus", softplus},
    NamedActivation{"softsign", [](const Tensor& x) { return x / (1 + abs(x)); }},
    NamedActivation{"tanh", tanh},
    NamedActivation{"exponential", exp},
};

}  // namespace

std::vector<std::string> detail::activation_names() { return detail::names_of(kActivations); }

Activation::Activation(const std::string& name) {
  const auto* found = std::ranges::find(kActivations, name, &NamedActivation::name);
  if (found == kActivations.end()) {
    detail::reject("unknown activation '", name, "'; ", detail::suggest(name, detail::activation_names()));
  }
  function_ = found->function;
}

Activation leaky_relu(double negative_slope) {
  return [negative_slope](const Tensor& x) { return leaky_relu(x, negative_slope); };
}

Activation elu(double alpha) {
  return [alpha](const Tensor& x) { return exponential_linear(x, alpha); };
}

Activation general_relu(const ReluOptions& options) {
  return [options](const Tensor& x) {
    Tensor result = options.max_value ? capped_relu(x, *options.max_value) : relu(x);
    if (options.threshold != 0) result = select(greater(x, options.threshold), result, 0);
    return options.negative_slope == 0 ? result
                                       : result - options.negative_slope * relu(options.threshold - x);
  };
}

}  // namespace lockstep
