#include <algorithm>
#include <cmath>

#include "lockstep/detail/ops/leaves.h"
#include "registry/indexing.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

/// The value of a scalar constant, and else NaN.
double fixed_value(const Tensor& x) {
  const auto* fixed = Node::of(x).op_as<Constant>();
  return fixed && fixed->value.dims().empty() ? fixed->value.at(0) : std::nan("");
}

/// The operands of one `operation` layer.
struct Operands {
  const LayerCall& call;

  const Tensor& as_given(std::size_t index = 0) const { return call.inputs[index].tensor; }
  Tensor operator[](std::size_t index) const { return cast(as_given(index), call.scope.float_type()); }
  /// An operand as int64 if all operands are integers, else as a float. Ids may be too large for a float.
  Tensor exact(std::size_t index) const {
    const auto is_integer = [](const Masked& x) {
      return !is_floating(x.tensor.dtype()) || fixed_value(x.tensor) == std::round(fixed_value(x.tensor));
    };
    return std::ranges::all_of(call.inputs, is_integer) ? cast(as_given(index), DType::int64)
                                                        : (*this)[index];
  }
  Tensor truth(std::size_t index = 0) const { return cast(as_given(index), DType::boolean); }
  Tensor count_of(const Tensor& truths) const {
    return sum(cast(truths, DType::float32), axes(), keepdims());
  }

  Axes axes() const { return call["axis"] ? call["axis"].integers() : first_axes(as_given().rank()); }
  std::int64_t axis() const { return call["axis"] ? call["axis"].integer() : 0; }
  bool keepdims() const { return call["keepdims"].boolean(); }
};

Tensor negation(const Tensor& truth) { return equal(truth, 0); }

/// a <= b, which is false for NaN.
Tensor is_at_most(const Tensor& a, const Tensor& b) { return select(less(a, b), 1, equal(a, b)); }

Tensor is_whole(const Tensor& x) { return equal(cast(cast(x, DType::int64), x.dtype()), x); }

/// As C's pow: a negative base needs a whole exponent. The logarithm never sees 0, so gradients stay finite.
Tensor general_power(const Tensor& base, const Tensor& exponent) {
  const Tensor is_zero = equal(base, 0);
  const Tensor size = exp(exponent * log(select(is_zero, 1, abs(base))));
  const Tensor of_negative =
      select(is_whole(exponent), select(is_whole(exponent * 0.5), size, -size), std::nan(""));
  const Tensor of_zero =
      select(less(exponent, 0), HUGE_VAL, select(equal(exponent, 0), 1, select(equal(exponent, 1), base, 0)));
  return select(is_zero, of_zero, select(less(base, 0), of_negative, size));
}

Tensor power(const Operands& x) {
  const double exponent = fixed_value(x.as_given(1));
  if (exponent == 0.5) return sqrt(x[0]);
  if (exponent != std::round(exponent) || std::abs(exponent) > 64) return general_power(x[0], x[1]);
  Tensor product = full(x[0].shape(), 1, x[0].dtype());
  for (int count = 0; count < std::abs(exponent); ++count) product = product * x[0];
  return exponent < 0 ? 1 / product : product;
}

Tensor product(const Operands& x) {
  return x[1].rank() == 2 && x[0].rank() > 2 ? project(x[0], x[1]) : matmul(x[0], x[1]);
}

Tensor expanded(const Operands& x) {
  const Axes axes = x.call["axis"] ? x.axes() : Axes{-1};
  Tensor result = x.as_given();
  for (const std::int64_t axis : resolve_axes(axes, Shape(result.rank() + axes.size())))
    result = expand_dims(result, axis);
  return result;
}

Tensor squeezed(const Operands& x) {
  const Shape& from = x.as_given().shape();
  const Axes axes = resolve_axes(x.axes(), from);
  Shape shape;
  for (std::int64_t axis = 0; axis < std::ssize(from); ++axis) {
    const bool named = std::ranges::binary_search(axes, axis);
    if (named && x.call["axis"] && from[axis] != Dim(1)) reject("cannot squeeze axis ", axis, " of ", from);
    if (!named || from[axis] != Dim(1)) shape.push_back(from[axis]);
  }
  return reshape(x.as_given(), shape);
}

Tensor joined(const Operands& x, bool on_new_axis) {
  const auto is_bool = [](const Masked& input) { return input.tensor.dtype() == DType::boolean; };
  Tensors parts;
  for (std::size_t index = 0; index < x.call.inputs.size(); ++index) {
    const Tensor part = std::ranges::all_of(x.call.inputs, is_bool) ? x.as_given(index) : x[index];
    parts.push_back(on_new_axis ? expand_dims(part, x.axis()) : part);
  }
  return concat(parts, x.axis());
}

Tensor broadcast(const Operands& x) {
  const Tensor& from = x.as_given();
  Shape shape = shape_of(x.call["shape"].integers());
  for (std::int64_t axis = -std::ssize(shape); Dim& size : shape) {
    if (size == Dim(-1)) size = from.dim(axis);
    ++axis;
  }
  return broadcast_to(from, shape);
}

Tensor transposed(const Operands& x) {
  Axes order = x.axes();
  if (!x.call["axis"]) std::ranges::reverse(order);
  return transpose(x.as_given(), order);
}

struct Function {
  const char* name;
  std::size_t operands;  ///< 0 for any number
  Tensor (*apply)(const Operands&);
  std::string_view argument = {};  ///< the key that it reads
};

// clang-format off
constexpr std::array kFunctions = {
  Function{"add", 2, [](const Operands& x) { return x.exact(0) + x.exact(1); }},
  Function{"subtract", 2, [](const Operands& x) { return x.exact(0) - x.exact(1); }},
  Function{"multiply", 2, [](const Operands& x) { return x.exact(0) * x.exact(1); }},
  Function{"divide", 2, [](const Operands& x) { return x[0] / x[1]; }},
  Function{"power", 2, power},
  Function{"maximum", 2, [](const Operands& x) { return maximum(x.exact(0), x.exact(1)); }},
  Function{"minimum", 2, [](const Operands& x) { return minimum(x.exact(0), x.exact(1)); }},
  Function{"matmul", 2, product},
  Function{"negative", 1, [](const Operands& x) { return -x[0]; }},
  Function{"absolute", 1, [](const Operands& x) { return abs(x[0]); }},
  Function{"square", 1, [](const Operands& x) { return square(x[0]); }},
  Function{"sqrt", 1, [](const Operands& x) { return sqrt(x[0]); }},
  Function{"exp", 1, [](const Operands& x) { return exp(x[0]); }},
  Function{"log", 1, [](const Operands& x) { return log(x[0]); }},
  Function{"sin", 1, [](const Operands& x) { return sin(x[0]); }},
  Function{"cos", 1, [](const Operands& x) { return cos(x[0]); }},
  Function{"stop_gradient", 1, [](const Operands& x) { return stop_gradient(x[0]); }},
  Function{"equal", 2, [](const Operands& x) { return equal(x.exact(0), x.exact(1)); }},
  Function{"not_equal", 2, [](const Operands& x) { return negation(equal(x.exact(0), x.exact(1))); }},
  Function{"less", 2, [](const Operands& x) { return less(x.exact(0), x.exact(1)); }},
  Function{"greater", 2, [](const Operands& x) { return greater(x.exact(0), x.exact(1)); }},
  Function{"less_equal", 2, [](const Operands& x) { return is_at_most(x.exact(0), x.exact(1)); }},
  Function{"greater_equal", 2, [](const Operands& x) { return is_at_most(x.exact(1), x.exact(0)); }},
  Function{"logical_not", 1, [](const Operands& x) { return negation(x.truth()); }},
  Function{"logical_and", 2, [](const Operands& x) { return select(x.truth(0), x.truth(1), 0); }},
  Function{"logical_or", 2, [](const Operands& x) { return select(x.truth(0), 1, x.truth(1)); }},
  Function{"where", 3, [](const Operands& x) { return select(x.truth(0), x[1], x[2]); }},
  Function{"sum", 1, [](const Operands& x) { return sum(x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"mean", 1, [](const Operands& x) { return mean(x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"max", 1, [](const Operands& x) { return max(x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"min", 1, [](const Operands& x) { return -max(-x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"any", 1, [](const Operands& x) { return greater(x.count_of(x.truth()), 0); }, "axis"},
  Function{"all", 1, [](const Operands& x) { return equal(x.count_of(negation(x.truth())), 0); }, "axis"},
  Function{"cast", 1, [](const Operands& x) { return x.as_given(); }},
  Function{"zeros_like", 1, [](const Operands& x) { return full(x[0].shape(), 0, x.as_given().dtype()); }},
  Function{"ones_like", 1, [](const Operands& x) { return full(x[0].shape(), 1, x.as_given().dtype()); }},
  Function{"reshape", 1, [](const Operands& x) { return reshape(x.as_given(), shape_of(x.call["shape"].integers())); }, "shape"},
  Function{"broadcast_to", 1, broadcast, "shape"},
  Function{"expand_dims", 1, expanded, "axis"},
  Function{"squeeze", 1, squeezed, "axis"},
  Function{"transpose", 1, transposed, "axis"},
  Function{"concatenate", 0, [](const Operands& x) { return joined(x, false); }, "axis"},
  Function{"stack", 0, [](const Operands& x) { return joined(x, true); }, "axis"},
  Function{"get_item", 1, [](const Operands& x) { return indexed(x.as_given(), x.call["index"].texts()); }, "index"},
};
// clang-format on

LayerOutputs operation(const LayerCall& call) {
  const Function& function = *std::ranges::find(kFunctions, call["function"].text(), &Function::name);
  return LayerCall::without_mask(call.run([&](const Scope& own) {
    if (function.operands != 0 && call.inputs.size() != function.operands)
      reject(function.name, " takes ", counted(function.operands, "input"), ", found ", call.inputs.size());
    for (const std::string_view key : {"axis", "shape", "index"}) {
      if (call[key] && key != function.argument) reject(function.name, " takes no ", key);
    }
    Tensor result = function.apply({call});
    if (!call["dtype"]) return result;
    const DType dtype = parse_dtype(call["dtype"].text());
    return cast(result, is_floating(dtype) ? own.float_type() : dtype);
  }));
}

LayerOutputs constant_layer(const LayerCall& call) {
  return LayerCall::without_mask(call.run([&](const Scope& /*own*/) {
    const Tensor values = numbers(call["value"], DType::float64);  // whatever reads it casts it
    return call["shape"] ? reshape(values, shape_of(call["shape"].integers())) : values;
  }));
}

}  // namespace

LayerTypes operation_layers() {
  using schema::optional;
  const Schema shape = schema::list(schema::integer().at_least(-1));
  return {
      {{"operation",
        {schema::required("function", schema::choice(names_of(kFunctions)),
                          "As in keras.ops. Its operands are the layer's inputs."),
         optional("axis", one_or_more(schema::integer()), "The function's axis or axes; the batch's is 0."),
         switch_field("keepdims", false, "Whether reduced axes stay, with a size of 1."),
         optional("shape", shape, "For reshape and broadcast_to, with the batch axis as -1."),
         optional("index", schema::list(schema::text()), "For get_item: positions, ranges, '...' and 'new'."),
         optional("dtype", schema::choice({"float32", "int32", "int64", "bool"}),
                  "What the result is cast to.")}},
       operation},
      {{"constant",
        {schema::required("value", one_or_more(schema::number()), "One number, or all in row-major order."),
         optional("shape", shape, "It has no batch axis.")}},
       constant_layer},
  };
}

}  // namespace lockstep::detail::inline liblayers
