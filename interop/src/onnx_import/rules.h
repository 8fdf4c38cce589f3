// What each op of ONNX is in ours.
#pragma once

#include <functional>

#include "onnx_import/call.h"

namespace lockstep::detail::inline libinterop::onnx_import {

struct Rule {
  using One = std::function<Value(const Call&)>;
  using Several = std::function<Values(const Call&)>;

  std::string_view op;
  /// It may leave out optional outputs, which are then refused where they are read.
  std::variant<One, Several> build;
  /// Those that it reads, as in "axis mode=nearest|linear". Any other must have its default.
  std::string_view attributes = {};
};
using Rules = std::vector<Rule>;

Rules elementwise_rules();
Rules shape_rules();
Rules index_rules();
Rules reduction_rules();
Rules product_rules();
Rules window_rules();
Rules resize_rules();

/// Our type for a number of ONNX's TensorProto.DataType. Empty if we lack it.
std::optional<DType> dtype_numbered(std::int64_t number);
/// Adds cells of `value` at the ends of an axis. A negative amount takes cells away.
Tensor with_margins(Tensor x, std::int64_t axis, std::int64_t before, std::int64_t after, double value = 0);

}  // namespace lockstep::detail::inline libinterop::onnx_import
