#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "lockstep/detail/op.h"
#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

/// Where a node came from. The origin labels messages, and selects its device, recomputation and rounding.
struct Origin {
  std::string layer;
  std::string fused_op;  ///< the op whose expansion made the node
  bool backward = false;
  std::string device;                  ///< the device of the node's scope; empty for the job's device
  std::uint64_t recomputed_block = 0;  ///< the same for all nodes of a block, and 0 outside any
  std::string gradient_of = {};        ///< for a node of the backward pass, the op that it differentiates
  bool may_round = false;  ///< whether the job's precision lets a GPU round this product's operands

  Origin for_gradient() const {
    return {.layer = layer, .backward = true, .device = device, .may_round = may_round};
  }
};

/// The origin that this thread gives to new nodes.
const Origin& current_origin();

/// Sets current_origin() for the guard's lifetime.
class OriginGuard {
 public:
  explicit OriginGuard(Origin origin);
  OriginGuard(const OriginGuard&) = delete;
  OriginGuard& operator=(const OriginGuard&) = delete;
  ~OriginGuard();

 private:
  Origin previous_;
};

using NodePtr = std::shared_ptr<const Node>;

/// One application of an op. Nodes are immutable, and keep their inputs alive.
struct Node : std::enable_shared_from_this<Node> {
  OpPtr op;
  Tensors inputs;
  Types types;
  Origin origin;
  /// The creation counter. Sorting nodes by serial gives program order, which is a topological order.
  std::uint64_t serial = 0;

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  Tensor output(int index) const { return {shared_from_this(), index}; }
  Tensors outputs() const;

  /// The op, if it is a T.
  template <class T>
  const T* op_as() const {
    return dynamic_cast<const T*>(op.get());
  }

  /// Throws if the tensor is empty.
  static const Node& of(const Tensor& tensor);
  static int output_index(const Tensor& tensor) { return tensor.output_; }
};

/// A tensor's identity, as a key.
struct ValueId {
  ValueId(const Tensor& tensor) : node(Node::of(tensor).serial), output(Node::output_index(tensor)) {}
  auto operator<=>(const ValueId&) const = default;

  std::uint64_t node;
  int output;
};

const TensorType& type_of(const Tensor& tensor);
Types types_of(const Tensors& tensors);

/// Makes a node, after checking the inputs by the op's shape rule.
Tensors apply(OpPtr op, Tensors inputs);

template <class T>
Tensor apply_one(T op, Tensors inputs) {
  return detail::apply(std::make_shared<const T>(std::move(op)), std::move(inputs)).front();
}

/// The most batch axes that any tensor of the node has.
std::int64_t most_batch_axes(const Node& node);

inline bool has_batch_axis(const Tensor& tensor) { return batch_axis(tensor.shape()).has_value(); }

}  // namespace lockstep::detail::inline libcore
