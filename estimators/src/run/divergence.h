#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/error.h"
#include "run/session.h"

namespace lockstep::detail {

/// Training met a number that is not finite. Running it again would meet it again.
class Diverged : public Error {
 public:
  /// `what` is such as "the loss is nan".
  Diverged(const std::string& what, std::int64_t step);
};

/// Finds the gradients that are not finite by what they do to the variables. The loss need not show them,
/// since relu turns NaN into 0, and a row of an embedding may go unread for long.
///
/// Reading all variables would cost as much as the optimizer. So each step reads a window of each, which
/// covers the biases, through which nearly every bad gradient passes, and moves through the large ones.
class FiniteCheck {
 public:
  FiniteCheck(const Session& session, const Graph& step);

  /// The name of a variable in which this step's window has a value that is not finite.
  std::optional<std::string> find_fault(std::int64_t step);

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

}  // namespace lockstep::detail
