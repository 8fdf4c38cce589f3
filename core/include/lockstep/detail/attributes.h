#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "lockstep/detail/op.h"

namespace lockstep::detail::inline libcore {

class Graph;
using GraphPtr = std::shared_ptr<const Graph>;

/// An op's typed fields in a generic form, by which ops are compared, printed and stored.
class Attributes {
 public:
  using Value = std::variant<std::int64_t, double, std::string, Shape, Array, GraphPtr>;
  using Entry = std::pair<std::string, Value>;

  Attributes();
  Attributes(Attributes&&) noexcept;
  ~Attributes();

  void put(std::string_view name, Value value);
  void put(std::string_view name, std::int64_t value);
  void put(std::string_view name, bool value);
  void put(std::string_view name, double value);
  void put(std::string_view name, const std::string& value);
  void put(std::string_view name, DType value);
  void put(std::string_view name, Dim value);
  void put(std::string_view name, const Shape& value);
  void put(std::string_view name, const Dims& value);
  void put(std::string_view name, const Array& value);
  void put(std::string_view name, const GraphPtr& value);

  void get(std::string_view name, std::int64_t& value) const;
  void get(std::string_view name, bool& value) const;
  void get(std::string_view name, double& value) const;
  void get(std::string_view name, std::string& value) const;
  void get(std::string_view name, DType& value) const;
  void get(std::string_view name, Dim& value) const;
  void get(std::string_view name, Shape& value) const;
  void get(std::string_view name, Dims& value) const;
  void get(std::string_view name, Array& value) const;
  void get(std::string_view name, GraphPtr& value) const;

  bool contains(std::string_view name) const;
  const std::vector<Entry>& entries() const { return entries_; }
  /// A string that is equal for two Attributes exactly when their entries are equal.
  std::string fingerprint() const;
  std::string text() const;

 private:
  template <class T>
  const T& find(std::string_view name) const;

  std::vector<Entry> entries_;
};

/// The base of every op. `Self` has a `kName`, and lists its fields once in a static `fields(self, visit)`.
template <class Self, class Base = Op>
class OpOf : public Base {
 public:
  static void fields(auto& /*self*/, const auto& /*visit*/) {}

  /// A field that was not stored keeps its default, so an op can gain fields without breaking stored graphs.
  static OpPtr load(const Attributes& attributes) {
    auto op = std::make_shared<Self>();
    Self::fields(*op, [&](std::string_view name, auto& field) {
      if (attributes.contains(name)) attributes.get(name, field);
    });
    return op;
  }

  std::string_view name() const override { return Self::kName; }

  Attributes attributes() const override {
    Attributes result;
    Self::fields(self(), [&](std::string_view name, const auto& field) { result.put(name, field); });
    return result;
  }

  OpPtr bind(const Binding& binding) const override { return bound_copy(binding); }

 protected:
  std::shared_ptr<Self> bound_copy(const Binding& binding) const {
    auto op = std::make_shared<Self>(self());
    Self::fields(*op, [&]<class Field>(std::string_view, Field& field) {
      if constexpr (std::is_same_v<Field, Dim>) field = field.at_batch(binding.rows);
      if constexpr (std::is_same_v<Field, Shape>) field = at_batch(field, binding.rows);
    });
    return op;
  }

 private:
  const Self& self() const { return static_cast<const Self&>(*this); }
};

/// Makes a registered op from its stored form. Throws if its name, or that of an attribute, is unknown.
OpPtr load_op(std::string_view name, const Attributes& attributes);
std::vector<std::string> registered_ops();

}  // namespace lockstep::detail::inline libcore
