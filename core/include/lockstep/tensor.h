#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "lockstep/dtype.h"
#include "lockstep/shape.h"

namespace lockstep {

namespace detail::inline libcore {
struct Node;
}

/// A value in the graph, for the whole global batch. It holds no data, and is cheap to copy.
class Tensor {
 public:
  Tensor() = default;

  explicit operator bool() const { return node_ != nullptr; }
  DType dtype() const;
  const Shape& shape() const;
  std::int64_t rank() const { return static_cast<std::int64_t>(shape().size()); }
  /// The size of an axis. A negative axis counts from the end.
  Dim dim(std::int64_t axis) const;

 private:
  friend struct detail::Node;
  Tensor(std::shared_ptr<const detail::Node> node, int output) : node_(std::move(node)), output_(output) {}

  std::shared_ptr<const detail::Node> node_;
  int output_ = 0;
};

using Tensors = std::vector<Tensor>;

}  // namespace lockstep
