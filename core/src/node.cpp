#include "lockstep/detail/node.h"

#include <algorithm>
#include <atomic>

#include "lockstep/detail/operands.h"

namespace lockstep {

DType Tensor::dtype() const { return detail::type_of(*this).dtype; }
const Shape& Tensor::shape() const { return detail::type_of(*this).shape; }
Dim Tensor::dim(std::int64_t axis) const {
  const bool exists = axis >= -rank() && axis < rank();
  return shape()[exists ? detail::resolve_axis(axis, shape()) : detail::axis_in("dim", *this, axis)];
}

namespace detail::inline libcore {
namespace {

thread_local Origin origin_now;
std::atomic<std::uint64_t> next_serial = 1;

void check_shape(const Shape& shape) {
  if (shape.size() > kMaxRank) reject("the shape ", shape, " has more than ", kMaxRank, " axes");
  std::int64_t bytes = sizeof(double);
  for (const Dim dim : shape) {
    if (dim.factor() < 0 || __builtin_mul_overflow(bytes, dim.factor(), &bytes)) {
      reject("no tensor can have the shape ", shape);
    }
  }
}

}  // namespace

const Origin& current_origin() { return origin_now; }

OriginGuard::OriginGuard(Origin origin) : previous_(std::exchange(origin_now, std::move(origin))) {}
OriginGuard::~OriginGuard() { origin_now = std::move(previous_); }

// Releases a long chain of nodes in a loop, where recursion would overflow the stack.
Node::~Node() {
  Tensors orphans = std::move(inputs);
  while (!orphans.empty()) {
    const Tensor last = std::move(orphans.back());
    orphans.pop_back();
    if (last.node_.use_count() != 1) continue;
    for (Tensor& input : const_cast<Node&>(*last.node_).inputs) orphans.push_back(std::move(input));
  }
}

Tensors Node::outputs() const {
  Tensors result;
  for (int index = 0; index < std::ssize(types); ++index) result.push_back(output(index));
  return result;
}

const Node& Node::of(const Tensor& tensor) {
  if (!tensor) reject("a Tensor was used before it was given a value");
  return *tensor.node_;
}

const TensorType& type_of(const Tensor& tensor) { return Node::of(tensor).types[Node::output_index(tensor)]; }

Types types_of(const Tensors& tensors) {
  Types types;
  for (const Tensor& tensor : tensors) types.push_back(type_of(tensor));
  return types;
}

std::int64_t most_batch_axes(const Node& node) {
  std::int64_t most = 0;
  for (const TensorType& type : node.types) most = std::max(most, batch_axis_count(type.shape));
  for (const Tensor& input : node.inputs) most = std::max(most, batch_axis_count(input.shape()));
  return most;
}

Tensors apply(OpPtr op, Tensors inputs) {
  const auto node = std::make_shared<Node>();
  check_operands(op->name(), inputs, [&] {
    node->types = op->infer(types_of(inputs));
    for (const TensorType& type : node->types) check_shape(type.shape);
  });
  node->op = std::move(op);
  node->inputs = std::move(inputs);
  node->origin = origin_now;
  node->serial = next_serial++;
  return node->outputs();
}

}  // namespace detail::inline libcore
}  // namespace lockstep
