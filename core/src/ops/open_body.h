// Tracing a function once, as the graph of an op that runs or copies it later.
#pragma once

#include <set>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/graph.h"

namespace lockstep::detail::inline libcore {

/// A stand-in for an argument of the function.
Tensor placeholder(const TensorType& type);
/// The name under which a closed body reads its input `index`.
std::string body_input_name(std::size_t index);

/// A body as it was traced, still connected to the outer graph.
class OpenBody {
 public:
  OpenBody(const Tensors& placeholders, Tensors results);

  /// The outer values that the body reads.
  const Tensors& captured() const { return captured_; }
  /// The results of the body's matrix products and convolutions.
  const Tensors& products() const { return products_; }
  /// A graph of the results and `more`, whose inputs are the placeholders and then the captured values.
  GraphPtr closed(const Tensors& more = {}) const;

 private:
  std::uint64_t first_serial() const { return Node::of(placeholders_.front()).serial; }
  void capture(const Tensor& x);

  Tensors placeholders_, results_, captured_, products_;
  std::set<ValueId> varying_, known_;
};

}  // namespace lockstep::detail::inline libcore
