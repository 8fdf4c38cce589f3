#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cuda {

/// A value that a launch gets when its step runs.
struct Argument {
  enum class Kind : std::uint8_t { input, output, scratch, counters, bad_id_report, number };

  Kind kind;
  std::int64_t value;  ///< an index among the step's inputs or outputs, an offset, a count, or the number
  std::string type;    ///< in the kernel
};

/// A number that is passed rather than printed, so that one kernel serves all its values.
inline Argument number(std::int64_t value) { return {Argument::Kind::number, value, "Long"}; }
/// Counters for arrives_last() in device/loops.cuh.
inline Argument counters(std::int64_t count) { return {Argument::Kind::counters, count, "unsigned*"}; }
inline Argument bad_id_report() { return {Argument::Kind::bad_id_report, 0, "BadId*"}; }

/// The body of a kernel. Any Argument among the parts of its text becomes a parameter. It may use the type
/// `Index`, which holds every index of the step's tensors, and the number of its `block`.
class Code {
 public:
  template <class... Parts>
  std::string text(const Parts&... parts) {
    std::string result;
    (put(result, parts), ...);
    return result;
  }

  /// Braces at the ends of lines set the indentation.
  template <class... Parts>
  Code& line(const Parts&... parts) {
    add_line(text(parts...));
    return *this;
  }

  /// A call of a function of device/ for the element `i`.
  template <class... Parts>
  Code& call(std::string_view function, const Parts&... arguments) {
    std::string list;
    ((list += ", ", put(list, arguments)), ...);
    return line(function, "(i", list, ");");
  }

  const std::string& body() const { return body_; }
  std::vector<std::string> parameter_types() const;
  const std::vector<Argument>& arguments() const { return arguments_; }

 private:
  void put(std::string& to, const Argument& argument);
  static void put(std::string& to, const auto& part) { append(to, part); }
  void add_line(const std::string& line);

  std::string body_;
  std::size_t depth_ = 1;
  std::vector<Argument> arguments_;
};

/// An expression for where element `index` of an array of `dims` lies under `strides`. It never names the
/// first dimension, so it is the same for every batch size.
std::string offset_of(std::string_view index, std::span<const std::int64_t> dims, const Strides& strides);

}  // namespace lockstep::detail::inline libaccel::cuda
