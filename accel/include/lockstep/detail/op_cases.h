#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libaccel {

struct InputSpec {
  Shape shape;
  double low = -2, high = 2;
  std::optional<DType> dtype;  ///< if empty, the real type that the test computes in
};

enum class Trait : std::uint8_t {
  plain,
  gathers,         ///< the op mixes rows, so several ranks fall back on gathering the batch
  not_derivative,  ///< the gradient differs from finite differences on purpose
};

struct OpCase {
  std::string name;
  std::vector<InputSpec> inputs;
  std::function<Tensor(const Tensors&)> build;
  Trait trait = Trait::plain;
};

/// Every case must take any batch of 2 rows or more.
const std::vector<OpCase>& op_cases();

}  // namespace lockstep::detail::inline libaccel
