#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/detail/session.h"
#include "lockstep/error.h"

namespace lockstep::detail::inline libtrain {

/// `what` is such as "the loss is nan".
[[noreturn]] void throw_divergence(const std::string& what, std::int64_t step);
[[noreturn]] void throw_non_finite_variable(const std::string& variable, std::int64_t step);

/// Finds the gradients that are not finite by what they do to the variables. The loss need not show them,
/// since relu turns NaN into 0, and a row of an embedding may go unread for long.
///
/// Reading all variables would cost as much as the optimizer. So each step reads a window of each, which
/// covers the biases, through which nearly every bad gradient passes, and moves through the large ones.
class FiniteCheck {
 public:
  FiniteCheck(const Session& session, const Graph& step);

  /// Throws DivergenceError if the window of this step has a value that is not finite.
  void check(std::int64_t step);

 private:
  struct Watched {
    std::string name;
    DType dtype;
    std::span<const std::byte> memory;  ///< on the device
    Backend* device;
  };

  std::vector<Watched> watched_;
  std::vector<std::byte> window_;
};

}  // namespace lockstep::detail::inline libtrain
