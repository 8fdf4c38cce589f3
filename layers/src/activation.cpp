#include "lockstep/activation.h"

#include <algorithm>
#include <array>

#include "lockstep/detail/registries.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

struct NamedActivation {
  std::string_view name;
  Tensor (*function)(const Tensor&);
};

constexpr std::array kActivations = {
    NamedActivation{"linear", [](const Tensor& x) { return x; }},
    NamedActivation{"relu", relu},
    NamedActivation{"leaky_relu", [](const Tensor& x) { return leaky_relu(x, 0.2); }},
    NamedActivation{"sigmoid", sigmoid},
    NamedActivation{"softmax", [](const Tensor& x) { return softmax(x); }},
    NamedActivation{"softplus", softplus},
    NamedActivation{"tanh", tanh},
};

}  // namespace

std::vector<std::string> detail::activation_names() {
  std::vector<std::string> names;
  names.reserve(kActivations.size());
  for (const NamedActivation& activation : kActivations) names.emplace_back(activation.name);
  return names;
}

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

}  // namespace lockstep
