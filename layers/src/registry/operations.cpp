#include <algorithm>
#include <cmath>

#include "lockstep/detail/ops/leaves.h"
#include "registry/indexing.h"
#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

/// The operands of one `operation` layer.
struct Operands {
  const LayerCall& call;

  const Tensor& as_given(std::size_t index = 0) const { return call.inputs[index].tensor; }
  Tensor operator[](std::size_t index) const { return cast(as_given(index), call.scope.float_type()); }
  /// An operand as int64 if all operands are integers, else as a float. Ids may be too large for a float.
  Tensor exact(std::size_t index) const {
    const auto is_integer = [](const Masked& x) {
      const std::optional<double> fixed = scalar_constant(x.tensor);
      return !is_floating(x.tensor.dtype()) ||
             (fixed && std::isfinite(*fixed) && *fixed == std::round(*fixed));
    };
    return std::ranges::all_of(call.inputs, is_integer) ? cast(as_given(index), DType::int64)
                                                        : (*this)[index];
  }

  Axes axes() const { return call["axis"] ? call["axis"].integers() : first_axes(as_given().rank()); }
  std::int64_t axis() const { return call["axis"] ? call["axis"].integer() : 0; }
  /// For the functions whose default axis differs between NumPy, Keras and TensorFlow.
  std::int64_t required_axis() const { return required("axis").integer(); }
  Setting required(std::string_view key) const {
    if (!call[key]) reject(call["function"].text(), " needs the key '", key, '\'');
    return call[key];
  }
  bool keepdims() const { return call["keepdims"].boolean(); }
};

Tensor power(const Operands& x) {
  const std::optional<double> fixed = scalar_constant(x.as_given(1));
  return fixed ? pow(x[0], *fixed) : pow(x[0], x[1]);
}

Tensor position_of(const Operands& x, decltype(argmax) find) {
  const Tensor positions = find(x.exact(0), x.required_axis());
  return x.keepdims() ? expand_dims(positions, x.axis()) : positions;
}

/// As in NumPy, an integer `dtype` is also that of the terms.
Tensor running_sum(const Operands& x) {
  const bool whole = x.call["dtype"] && x.call["dtype"].text().starts_with("int");
  return cumsum(whole ? cast(x.as_given(), DType::int64) : x.exact(0), x.required_axis());
}

Tensor summed_products(const Operands& x) {
  Tensors operands;
  operands.reserve(x.call.inputs.size());
  for (std::size_t index = 0; index < x.call.inputs.size(); ++index) operands.push_back(x[index]);
  return einsum(x.required("subscripts").text(), operands);
}

Tensor flipped(const Operands& x) {
  Tensor result = x.as_given();
  for (const std::int64_t axis : x.axes()) result = flip(result, axis);
  return result;
}

Tensor expanded(const Operands& x) {
  const Axes axes = x.call["axis"] ? x.axes() : Axes{-1};
  Tensor result = x.as_given();
  for (const std::int64_t axis : resolve_axes(axes, Shape(result.rank() + axes.size())))
    result = expand_dims(result, axis);
  return result;
}

Tensor joined(const Operands& x, bool on_new_axis) {
  const auto is_bool = [](const Masked& input) { return input.tensor.dtype() == DType::boolean; };
  Tensors parts;
  parts.reserve(x.call.inputs.size());
  for (std::size_t index = 0; index < x.call.inputs.size(); ++index) {
    parts.push_back(std::ranges::all_of(x.call.inputs, is_bool) ? x.as_given(index) : x[index]);
  }
  return (on_new_axis ? stack : concat)(parts, x.axis());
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
  Function{"floor_divide", 2, [](const Operands& x) { return floor_divide(x.exact(0), x.exact(1)); }},
  Function{"mod", 2, [](const Operands& x) { return remainder(x.exact(0), x.exact(1)); }},
  Function{"power", 2, power},
  Function{"maximum", 2, [](const Operands& x) { return maximum(x.exact(0), x.exact(1)); }},
  Function{"minimum", 2, [](const Operands& x) { return minimum(x.exact(0), x.exact(1)); }},
  Function{"clip", 3, [](const Operands& x) { return clip(x.exact(0), x.exact(1), x.exact(2)); }},
  Function{"matmul", 2, [](const Operands& x) { return matmul(x[0], x[1]); }},
  Function{"einsum", 0, summed_products, "subscripts"},
  Function{"negative", 1, [](const Operands& x) { return -x[0]; }},
  Function{"absolute", 1, [](const Operands& x) { return abs(x[0]); }},
  Function{"sign", 1, [](const Operands& x) { return sign(x.exact(0)); }},
  Function{"floor", 1, [](const Operands& x) { return floor(x.exact(0)); }},
  Function{"ceil", 1, [](const Operands& x) { return ceil(x.exact(0)); }},
  Function{"round", 1, [](const Operands& x) { return round(x.exact(0)); }},
  Function{"square", 1, [](const Operands& x) { return square(x[0]); }},
  Function{"sqrt", 1, [](const Operands& x) { return sqrt(x[0]); }},
  Function{"rsqrt", 1, [](const Operands& x) { return rsqrt(x[0]); }},
  Function{"exp", 1, [](const Operands& x) { return exp(x[0]); }},
  Function{"log", 1, [](const Operands& x) { return log(x[0]); }},
  Function{"sin", 1, [](const Operands& x) { return sin(x[0]); }},
  Function{"cos", 1, [](const Operands& x) { return cos(x[0]); }},
  Function{"stop_gradient", 1, [](const Operands& x) { return stop_gradient(x[0]); }},
  Function{"equal", 2, [](const Operands& x) { return equal(x.exact(0), x.exact(1)); }},
  Function{"not_equal", 2, [](const Operands& x) { return not_equal(x.exact(0), x.exact(1)); }},
  Function{"less", 2, [](const Operands& x) { return less(x.exact(0), x.exact(1)); }},
  Function{"greater", 2, [](const Operands& x) { return greater(x.exact(0), x.exact(1)); }},
  Function{"less_equal", 2, [](const Operands& x) { return less_equal(x.exact(0), x.exact(1)); }},
  Function{"greater_equal", 2, [](const Operands& x) { return greater_equal(x.exact(0), x.exact(1)); }},
  Function{"isnan", 1, [](const Operands& x) { return isnan(x[0]); }},
  Function{"isinf", 1, [](const Operands& x) { return isinf(x[0]); }},
  Function{"isfinite", 1, [](const Operands& x) { return isfinite(x[0]); }},
  Function{"logical_not", 1, [](const Operands& x) { return logical_not(x.as_given()); }},
  Function{"logical_and", 2, [](const Operands& x) { return logical_and(x.as_given(0), x.as_given(1)); }},
  Function{"logical_or", 2, [](const Operands& x) { return logical_or(x.as_given(0), x.as_given(1)); }},
  Function{"logical_xor", 2, [](const Operands& x) { return logical_xor(x.as_given(0), x.as_given(1)); }},
  Function{"where", 3, [](const Operands& x) { return select(cast(x.as_given(), DType::boolean), x[1], x[2]); }},
  Function{"sum", 1, [](const Operands& x) { return sum(x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"mean", 1, [](const Operands& x) { return mean(x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"max", 1, [](const Operands& x) { return max(x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"min", 1, [](const Operands& x) { return min(x[0], x.axes(), x.keepdims()); }, "axis"},
  Function{"any", 1, [](const Operands& x) { return any(x.as_given(), x.axes(), x.keepdims()); }, "axis"},
  Function{"all", 1, [](const Operands& x) { return all(x.as_given(), x.axes(), x.keepdims()); }, "axis"},
  Function{"argmax", 1, [](const Operands& x) { return position_of(x, argmax); }, "axis"},
  Function{"argmin", 1, [](const Operands& x) { return position_of(x, argmin); }, "axis"},
  Function{"cumsum", 1, running_sum, "axis"},
  Function{"sort", 1, [](const Operands& x) { return sort(x.exact(0), x.required_axis()); }, "axis"},
  Function{"argsort", 1, [](const Operands& x) { return argsort(x.exact(0), x.required_axis()); }, "axis"},
  Function{"take_along_axis", 2, [](const Operands& x) { return take_along_axis(x.as_given(0), x.as_given(1), x.required_axis()); }, "axis"},
  Function{"cast", 1, [](const Operands& x) { return x.as_given(); }},
  Function{"zeros_like", 1, [](const Operands& x) { return full(x[0].shape(), 0, x.as_given().dtype()); }},
  Function{"ones_like", 1, [](const Operands& x) { return full(x[0].shape(), 1, x.as_given().dtype()); }},
  Function{"reshape", 1, [](const Operands& x) { return reshape(x.as_given(), shape_of(x.call["shape"].integers())); }, "shape"},
  Function{"broadcast_to", 1, broadcast, "shape"},
  Function{"expand_dims", 1, expanded, "axis"},
  Function{"squeeze", 1, [](const Operands& x) { return x.call["axis"] ? squeeze(x.as_given(), x.axes()) : squeeze(x.as_given()); }, "axis"},
  Function{"transpose", 1, transposed, "axis"},
  Function{"flip", 1, flipped, "axis"},
  Function{"tile", 1, [](const Operands& x) { return tile(x.as_given(), x.required("repeats").integers()); }, "repeats"},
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
    for (const std::string_view key : {"axis", "shape", "index", "repeats", "subscripts"}) {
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
         optional("repeats", one_or_more(positive()), "For tile; a short list is for the last axes."),
         optional("subscripts", schema::text(), "For einsum: its equation."),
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
