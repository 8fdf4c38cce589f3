#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lockstep::detail::inline libdistributed {

/// A caught exception, in a form that can be sent to other ranks.
struct Failure {
  enum class Kind : std::uint8_t { other, bad_input, divergence, read };

  Kind kind = Kind::other;
  std::string message;

  /// The exception being handled.
  static Failure current();

  /// Throws an error of the same kind, with `prefix` before the message.
  [[noreturn]] void rethrow(const std::string& prefix) const;
  int exit_code() const { return kind == Kind::bad_input ? 2 : 1; }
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

}  // namespace lockstep::detail::inline libdistributed
