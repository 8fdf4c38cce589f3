#pragma once

#include <optional>
#include <string>

namespace lockstep::detail {

/// A caught exception, in a form that can be sent to other ranks.
struct Failure {
  bool bad_input = false;
  std::string message;

  /// The exception being handled.
  static Failure current();

  int exit_code() const { return bad_input ? 2 : 1; }
};

template <class Work>
std::optional<Failure> attempt(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (...) {
    return Failure::current();
  }
}

}  // namespace lockstep::detail
