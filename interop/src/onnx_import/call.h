#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "lockstep/detail/text.h"
#include "onnx_import/static_values.h"
#include "onnx_import/value.h"

namespace lockstep::detail::inline libinterop::onnx_import {

/// One node, as its rule sees it. libonnx has checked the count of its inputs and the types of its
/// attributes.
struct Call {
  /// A list of real numbers is an Array.
  using Attribute = std::variant<std::int64_t, double, std::string, Dims, Array>;

  /// Whether an optional input is given.
  bool has(std::size_t index) const { return index < inputs.size() && inputs[index]; }
  const Value& operator[](std::size_t index) const;

  /// The value of an input that follows from constants alone, or else empty.
  std::optional<Array> try_constant(std::size_t index) const;
  // These reject an input whose value the data decides.
  Array constant_at(std::size_t index) const;
  double number_at(std::size_t index) const;
  /// `unbounded` is for the ends of a slice, where the largest integer means the end.
  Shape sizes_at(std::size_t index, bool unbounded = false) const;
  Dims integers_at(std::size_t index) const { return dims_of(sizes_at(index)); }

  bool has_attribute(const std::string& name) const { return attributes.contains(name); }
  template <class T = std::int64_t>
  const T& get(const std::string& name) const {
    if (!has_attribute(name) || !std::holds_alternative<T>(attributes.at(name)))
      reject("its '", name, "' is missing");
    return std::get<T>(attributes.at(name));
  }
  bool flag(const std::string& name) const { return has_attribute(name) && get(name) != 0; }
  /// A list that early versions of the op have as an attribute, and later ones as an input.
  std::optional<Dims> list(const std::string& name, std::size_t index) const;

  std::string op;
  int version;  ///< the operator set that last changed the op
  Values inputs;
  std::size_t outputs;
  std::map<std::string, Attribute> attributes;  ///< with the defaults of the op's schema
  StaticValues& statics;
  /// If the file fixes the batch size, that size; the graph is still traced for any. Otherwise 0.
  std::int64_t fixed_batch;
};

/// Keeps every product of sizes far from overflow.
inline constexpr std::int64_t kLargestSize = std::int64_t{1} << 30;
/// Rejects a shape with a negative size, or too many axes or elements.
Shape checked_shape(Shape shape);

}  // namespace lockstep::detail::inline libinterop::onnx_import
