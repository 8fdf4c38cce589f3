// An exporter writes the arithmetic on shapes into the graph. Lockstep needs its results while it traces.
#pragma once

#include <map>

#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libinterop::onnx_import {

/// Computes tensors that follow from constants and the batch size, with the reference kernels.
class StaticValues {
 public:
  /// Empty if the values depend on the batch size.
  std::optional<Array> constant_value(const Tensor& x);
  /// Integers, each a constant or a multiple of the batch size. Rejects any other.
  Shape sizes(const Tensor& x);

 private:
  const Array& at(const Tensor& x, std::int64_t batch);
  std::vector<Array> results_of(const Node& node, std::int64_t batch);

  std::map<std::pair<ValueId, std::int64_t>, Array> known_;
};

}  // namespace lockstep::detail::inline libinterop::onnx_import
