// The ops at the edge of a graph, and those that only mark a value.
#pragma once

#include <functional>
#include <string>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

struct NamedLeaf : Op {
  std::string key;
  TensorType type;

  OpKind kind() const override { return OpKind::leaf; }
  Types infer(const Types& /*inputs*/) const override { return {type}; }
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
};

template <class Self>
struct NamedLeafOf : OpOf<Self, NamedLeaf> {
  static void fields(auto& op, const auto& visit) {
    visit("name", op.key);
    visit("dtype", op.type.dtype);
    visit("shape", op.type.shape);
  }
};

/// A value fed to each run.
struct Input final : NamedLeafOf<Input> {
  static constexpr std::string_view kName = "input";
};

/// The value that a variable has when a run starts.
struct StoredValue final : NamedLeafOf<StoredValue> {
  static constexpr std::string_view kName = "variable";
  bool partitioned = false;  ///< changes no result, so it is not stored
};

struct Constant final : OpOf<Constant> {
  static constexpr std::string_view kName = "constant";
  Array value;
  static void fields(auto& op, const auto& visit) { visit("value", op.value); }

  OpKind kind() const override { return OpKind::leaf; }
  Types infer(const Types& /*inputs*/) const override { return {{value.dtype(), shape_of(value.dims())}}; }
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
};

Tensor input(std::string name, TensorType type);
Tensor stored_value(std::string variable, TensorType type, bool partitioned = false);
/// A leaf whose value `read` supplies at run time, which avoids a copy. A graph with it cannot be stored.
Tensor external_value(std::string name, TensorType type, std::function<void(const View&)> read);
/// A new version of a variable.
Tensor assignment(std::string variable, std::int64_t version, const Tensor& value);
bool is_assignment(const Node& node);
/// `x` as the output of a new node.
Tensor identity(const Tensor& x);
/// Like identity(), but if `after` is not empty, no reader of the result runs before `after` is computed.
Tensor fence(const Tensor& x, const Tensor& after);

/// How many assignments this thread has traced so far.
std::uint64_t assignments_made();
/// The value of a constant with no axes.
std::optional<double> scalar_constant(const Tensor& x);

}  // namespace lockstep::detail::inline libcore
