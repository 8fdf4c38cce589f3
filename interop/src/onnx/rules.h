// What each op of ours is in ONNX. A rule knows an op by its name and attributes, which stored models fix.
#pragma once

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/node.h"
#include "onnx/writer.h"

namespace lockstep::detail::inline libinterop::onnx {

inline constexpr int kOperatorSet = 18;

/// A node with one output, whose inputs have been written.
struct NodeContext {
  Writer& out;
  const Node& node;
  Values x;

  const TensorType& result() const { return node.types.front(); }
  template <class T = std::int64_t>
  T get(std::string_view attribute) const {
    T value{};
    node.op->attributes().get(attribute, value);
    return value;
  }
};

using Rule = Value (*)(const NodeContext&);

/// The export rule of an op, or null if it has none.
Rule rule_for(std::string_view op);

Value convolution(const NodeContext& context);
Value transposed_convolution(const NodeContext& context);
Value max_pooling(const NodeContext& context);
Value take_along(const NodeContext& context);
Value scatter_along(const NodeContext& context);
Value sorted_positions(const NodeContext& context);
Value running_sum(const NodeContext& context);
Value random_draw(const NodeContext& context);

}  // namespace lockstep::detail::inline libinterop::onnx
