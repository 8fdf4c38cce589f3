#include <cmath>
#include <numeric>

#include "lockstep/activation.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

Rule unary(std::string_view op, const std::function<Tensor(const Tensor&)>& function) {
  return {op, Rule::One([function](const Call& call) { return call[0].like(function(call[0].stored)); })};
}

Rule tuned(std::string_view op, std::string_view attributes, Tensor (*function)(const Call&, const Tensor&)) {
  return {op,
          Rule::One([function](const Call& call) { return call[0].like(function(call, call[0].stored)); }),
          attributes};
}

/// Joins two or more operands, from left to right.
Rule folded(std::string_view op, const std::function<Tensor(const Tensor&, const Tensor&)>& function) {
  return {op, Rule::One([function](const Call& call) {
            const Aligned x(call.inputs);
            Tensor total = x[0];
            for (const Tensor& next : std::span(x.tensors).subspan(1)) total = function(total, next);
            return x.result(total);
          })};
}

/// ONNX's integers divide towards zero.
Tensor quotient(const Tensor& a, const Tensor& b) {
  return is_floating(a.dtype()) ? a / b : sign(a) * sign(b) * floor_divide(abs(a), abs(b));
}

Value modulus(const Call& call) {
  const Aligned x(call.inputs);
  return x.result(call.flag("fmod") ? sign(x[0]) * remainder(abs(x[0]), abs(x[1])) : remainder(x[0], x[1]));
}

Value power(const Call& call) {
  const DType dtype = call[0].dtype(), real = is_floating(dtype) ? dtype : DType::float64;
  const Aligned x(call.inputs);
  const std::optional<Array> fixed = call[1].rank() <= call[0].rank() ? call.try_constant(1) : std::nullopt;
  const Tensor y =
      pow(cast(x[0], real), fixed && fixed->size() == 1 ? constant(fixed->at(0), real) : cast(x[1], real));
  // A whole result may lie just below its integer.
  return x.result(is_floating(dtype) ? y : cast(y * (1 + 1e-14), dtype));
}

Tensor clipped(const Call& call, const Tensor& x) {
  const auto bound = [&](const char* name, std::size_t index) {
    if (call.has_attribute(name)) return constant(call.get<double>(name), x.dtype());
    if (!call.has(index)) return Tensor();
    const std::optional<Array> fixed = call.try_constant(index);
    return reshape(fixed ? constant(*fixed) : call[index].stored, {});
  };
  const Tensor low = bound("min", 1), high = bound("max", 2);
  if (low && high && is_floating(x.dtype()) && scalar_constant(low) == 0.0 && scalar_constant(high) > 0.0)
    return capped_relu(x, scalar_constant(high).value());
  const Tensor raised = low ? select(less(x, low), low, x) : x;
  return high ? select(greater(raised, high), high, raised) : raised;
}

Tensor converted(const Tensor& x, DType dtype) {
  if (dtype == DType::uint8 && (x.dtype() == DType::int32 || x.dtype() == DType::int64))
    return cast(remainder(x, 256), dtype);
  return cast(cast(x, dtype), widened(dtype));
}

Tensor cast_to_number(const Call& call, const Tensor& x) {
  const std::optional<DType> dtype = dtype_numbered(call.get("to"));
  if (!dtype) reject("it casts to a type that Lockstep lacks");
  return converted(x, *dtype);
}

Tensor infinities(const Call& call, const Tensor& x) {
  const Tensor none = full(x.shape(), 0, DType::boolean);
  return logical_or(call.flag("detect_positive") ? equal(x, HUGE_VAL) : none,
                    call.flag("detect_negative") ? equal(x, -HUGE_VAL) : none);
}

Value without_dropout(const Call& call) {
  if (call.has(2) && call.number_at(2) != 0)
    reject("it is in training mode; export the network in evaluation mode");
  return call[0];
}

Value chosen(const Call& call) {
  const Aligned x(call.inputs);
  return x.result(select(x[0], x[1], x[2]));
}

Rules arithmetic_rules() {
  return {folded("Add", std::plus()),
          folded("Sub", std::minus()),
          folded("Mul", std::multiplies()),
          folded("Div", quotient),
          folded("Sum", std::plus()),
          folded("Max", maximum),
          folded("Min", minimum),
          {"Mean", Rule::One([](const Call& call) {
             const Aligned x(call.inputs);
             const Tensor total = std::accumulate(x.tensors.begin() + 1, x.tensors.end(), x[0]);
             return x.result(total / static_cast<double>(x.tensors.size()));
           })},
          {"Mod", modulus, "fmod"},
          {"Pow", power},
          folded("Equal", equal),
          folded("Less", less),
          folded("LessOrEqual", less_equal),
          folded("Greater", greater),
          folded("GreaterOrEqual", greater_equal),
          folded("And", logical_and),
          folded("Or", logical_or),
          folded("Xor", logical_xor),
          {"Where", chosen},
          unary("Not", logical_not),
          unary("IsNaN", [](const Tensor& x) { return isnan(x); }),
          tuned("IsInf", "detect_negative detect_positive", infinities),
          tuned("Clip", "min max", clipped),
          tuned("Cast", "to saturate round_mode", cast_to_number),
          tuned("CastLike", "saturate round_mode",
                [](const Call& call, const Tensor& x) { return converted(x, call[1].dtype()); }),
          {"Identity", Rule::One([](const Call& call) { return call[0]; })},
          {"Dropout", without_dropout, "ratio seed"}};
}

Rules function_rules() {
  using Function = Tensor (*)(const Tensor&);
  return {
      unary("Abs", static_cast<Function>(abs)),
      unary("Neg", std::negate()),
      unary("Sign", sign),
      unary("Floor", static_cast<Function>(floor)),
      unary("Ceil", static_cast<Function>(ceil)),
      unary("Round", static_cast<Function>(round)),
      unary("Reciprocal", [](const Tensor& x) { return 1 / x; }),
      unary("Sqrt", static_cast<Function>(sqrt)),
      unary("Exp", static_cast<Function>(exp)),
      unary("Log", static_cast<Function>(log)),
      unary("Erf", static_cast<Function>(erf)),
      unary("Sin", static_cast<Function>(sin)),
      unary("Cos", static_cast<Function>(cos)),
      unary("Tan", [](const Tensor& x) { return sin(x) / cos(x); }),
      unary("Tanh", static_cast<Function>(tanh)),
      unary("Relu", [](const Tensor& x) { return is_floating(x.dtype()) ? relu(x) : maximum(x, 0); }),
      unary("Sigmoid", sigmoid),
      unary("Softplus", softplus),
      unary("HardSwish", Activation("hard_silu")),
      folded("PRelu",
             [](const Tensor& x, const Tensor& slope) { return select(greater(x, 0), x, x * slope); }),
      tuned("LeakyRelu", "alpha",
            [](const Call& call, const Tensor& x) { return leaky_relu(x, call.get<double>("alpha")); }),
      tuned("Elu", "alpha",
            [](const Call& call, const Tensor& x) { return elu(call.get<double>("alpha"))(x); }),
      tuned("HardSigmoid", "alpha beta",
            [](const Call& call, const Tensor& x) {
              return capped_relu(x * call.get<double>("alpha") + call.get<double>("beta"), 1);
            }),
      tuned("Gelu", "approximate=none|tanh", [](const Call& call, const Tensor& x) {
        return Activation(call.get<std::string>("approximate") == "tanh" ? "approximate_gelu" : "gelu")(x);
      })};
}

}  // namespace

Rules elementwise_rules() {
  Rules all = arithmetic_rules();
  std::ranges::move(function_rules(), std::back_inserter(all));
  return all;
}

}  // namespace lockstep::detail::inline libinterop::onnx_import
