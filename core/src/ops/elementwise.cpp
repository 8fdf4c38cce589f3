// The primitives. Each row of kFormulas defines one op: its types, its value and its gradient.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lockstep/detail/elementary.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

using Int = std::int64_t;

enum class Signature : std::uint8_t {
  real,        ///< real -> real
  arithmetic,  ///< real or integer -> the same
  comparison,  ///< any -> bool
  choice,      ///< bool, any, any -> the same
};

template <class T>
using Scalars = const std::array<T, 3>&;

struct Formula {
  std::string_view name;
  Primitive primitive;
  Signature signature;
  double (*real)(Scalars<double>);
  Int (*integer)(Scalars<Int>);
  /// The gradient rule, before it is summed over the broadcast axes.
  Tensors (*gradient)(const Backward&);
  bool linear = false;
};

/// Integer arithmetic wraps around.
constexpr std::uint64_t bits(Int value) { return static_cast<std::uint64_t>(value); }

/// A tie shares the gradient equally.
Tensors extremum_gradient(const Backward& b) {
  const Tensor share = select(equal(b.x(0), b.x(1)), b.dy() * 0.5, b.dy());
  return {select(equal(b.x(0), b.y()), share, 0), select(equal(b.x(1), b.y()), share, 0)};
}

Tensors no_gradient(const Backward& /*backward*/) { return {}; }

/// Turns a remainder with the sign of the dividend into one with that of the divisor.
template <class T>
T with_sign_of(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

// clang-format off
constexpr std::array kFormulas = {
  Formula{"negate", Primitive::negate, Signature::arithmetic,
          [](Scalars<double> x) { return -x[0]; },
          [](Scalars<Int> x) { return static_cast<Int>(-bits(x[0])); },
          [](const Backward& b) { return Tensors{-b.dy()}; }, true},
  Formula{"abs", Primitive::abs, Signature::arithmetic,
          [](Scalars<double> x) { return std::abs(x[0]); },
          [](Scalars<Int> x) { return x[0] < 0 ? static_cast<Int>(-bits(x[0])) : x[0]; },
          [](const Backward& b) {
            return Tensors{select(less(b.x(), 0), -b.dy(), select(greater(b.x(), 0), b.dy(), 0))};
          }},
  Formula{"sqrt", Primitive::sqrt, Signature::real,
          [](Scalars<double> x) { return std::sqrt(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{b.dy() * 0.5 / b.y()}; }},
  Formula{"exp", Primitive::exp, Signature::real,
          [](Scalars<double> x) { return elementary::exp(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{b.dy() * b.y()}; }},
  Formula{"log", Primitive::log, Signature::real,
          [](Scalars<double> x) { return elementary::log(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{b.dy() / b.x()}; }},
  Formula{"log1p", Primitive::log1p, Signature::real,
          [](Scalars<double> x) { return elementary::log1p(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{b.dy() / (b.x() + 1)}; }},
  Formula{"tanh", Primitive::tanh, Signature::real,
          [](Scalars<double> x) { return elementary::tanh(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{b.dy() * (1 - square(b.y()))}; }},
  Formula{"erf", Primitive::erf, Signature::real,
          [](Scalars<double> x) { return elementary::erf(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{b.dy() * (2 * std::numbers::inv_sqrtpi) * exp(-square(b.x()))}; }},
  Formula{"sin", Primitive::sin, Signature::real,
          [](Scalars<double> x) { return elementary::sin(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{b.dy() * cos(b.x())}; }},
  Formula{"cos", Primitive::cos, Signature::real,
          [](Scalars<double> x) { return elementary::cos(x[0]); }, nullptr,
          [](const Backward& b) { return Tensors{-(b.dy() * sin(b.x()))}; }},
  Formula{"floor", Primitive::floor, Signature::real,
          [](Scalars<double> x) { return std::floor(x[0]); }, nullptr, no_gradient},
  Formula{"round", Primitive::round, Signature::real,
          [](Scalars<double> x) { return std::nearbyint(x[0]); }, nullptr, no_gradient},
  Formula{"remainder", Primitive::remainder, Signature::arithmetic,
          [](Scalars<double> x) { return with_sign_of(std::fmod(x[0], x[1]), x[1]); },
          [](Scalars<Int> x) { return x[1] == 0 || x[1] == -1 ? 0 : with_sign_of(x[0] % x[1], x[1]); },
          [](const Backward& b) { return Tensors{b.dy(), b.dy() * round((b.y() - b.x(0)) / b.x(1))}; }},
  Formula{"add", Primitive::add, Signature::arithmetic,
          [](Scalars<double> x) { return x[0] + x[1]; },
          [](Scalars<Int> x) { return static_cast<Int>(bits(x[0]) + bits(x[1])); },
          [](const Backward& b) { return Tensors{b.dy(), b.dy()}; }, true},
  Formula{"subtract", Primitive::subtract, Signature::arithmetic,
          [](Scalars<double> x) { return x[0] - x[1]; },
          [](Scalars<Int> x) { return static_cast<Int>(bits(x[0]) - bits(x[1])); },
          [](const Backward& b) { return Tensors{b.dy(), -b.dy()}; }, true},
  Formula{"multiply", Primitive::multiply, Signature::arithmetic,
          [](Scalars<double> x) { return x[0] * x[1]; },
          [](Scalars<Int> x) { return static_cast<Int>(bits(x[0]) * bits(x[1])); },
          [](const Backward& b) { return Tensors{b.dy() * b.x(1), b.dy() * b.x(0)}; }},
  Formula{"divide", Primitive::divide, Signature::real,
          [](Scalars<double> x) { return x[0] / x[1]; }, nullptr,
          [](const Backward& b) {
            const Tensor scaled = b.dy() / b.x(1);
            return Tensors{scaled, -(scaled * b.y())};
          }},
  Formula{"maximum", Primitive::maximum, Signature::arithmetic,
          [](Scalars<double> x) { return std::isnan(x[1]) ? x[1] : std::max(x[0], x[1]); },
          [](Scalars<Int> x) { return std::max(x[0], x[1]); }, extremum_gradient},
  Formula{"minimum", Primitive::minimum, Signature::arithmetic,
          [](Scalars<double> x) { return std::isnan(x[1]) ? x[1] : std::min(x[0], x[1]); },
          [](Scalars<Int> x) { return std::min(x[0], x[1]); }, extremum_gradient},
  Formula{"less", Primitive::less, Signature::comparison,
          [](Scalars<double> x) { return x[0] < x[1] ? 1.0 : 0.0; },
          [](Scalars<Int> x) { return Int{x[0] < x[1] ? 1 : 0}; }, nullptr},
  Formula{"equal", Primitive::equal, Signature::comparison,
          [](Scalars<double> x) { return x[0] == x[1] ? 1.0 : 0.0; },
          [](Scalars<Int> x) { return Int{x[0] == x[1] ? 1 : 0}; }, nullptr},
  Formula{"select", Primitive::select, Signature::choice,
          [](Scalars<double> x) { return x[0] != 0 ? x[1] : x[2]; },
          [](Scalars<Int> x) { return x[0] != 0 ? x[1] : x[2]; },
          [](const Backward& b) {
            return Tensors{{}, select(b.x(0), b.dy(), 0), select(b.x(0), 0, b.dy())};
          }},
};
// clang-format on

template <class T>
void map_elements(const KernelArgs& args, T (*function)(Scalars<T>)) {
  const View& out = args.outputs[0];
  std::array<Strides, 3> strides{};
  for (std::size_t at = 0; at < args.inputs.size(); ++at) {
    strides[at] = broadcast_strides(args.inputs[at].dims, out.dims.size());
  }
  for (std::int64_t index = 0, count = out.size(); index < count; ++index) {
    std::array<T, 3> x{};
    for (std::size_t at = 0; at < args.inputs.size(); ++at) {
      x[at] = args.inputs[at].template get<T>(strided_offset(index, out.dims, strides[at]));
    }
    out.set(index, function(x));
  }
}

class Elementwise final : public Rowwise {
 public:
  explicit Elementwise(const Formula& formula) : formula_(&formula) {}

  std::string_view name() const override { return formula_->name; }
  Attributes attributes() const override { return {}; }
  OpPtr bind(const Binding& /*binding*/) const override { return std::make_shared<Elementwise>(*this); }
  std::optional<Primitive> primitive() const override { return formula_->primitive; }
  bool is_linear() const override { return formula_->linear; }
  double flops(const Node& node) const override { return elements(node.types[0]); }

  Types infer(const Types& inputs) const override {
    const Signature signature = formula_->signature;
    const auto operands = std::span(inputs).subspan(signature == Signature::choice ? 1 : 0);
    require_same_dtype(operands);
    if (signature == Signature::real) require_floating(operands.front());
    if (signature == Signature::arithmetic && operands.front().dtype == DType::boolean) {
      reject("expected numbers, found ", operands.front(), "; use cast()");
    }
    if (signature == Signature::choice && inputs.front().dtype != DType::boolean) {
      reject("expected a bool condition, found ", inputs.front());
    }
    Shape shape;
    for (const TensorType& input : inputs) shape = broadcast_shapes(shape, input.shape);
    return {{signature == Signature::comparison ? DType::boolean : operands.front().dtype, shape}};
  }

  Tensors gradient(const Backward& backward) const override {
    Tensors results = formula_->gradient(backward);
    for (std::size_t at = 0; at < results.size(); ++at) {
      if (results[at]) results[at] = sum_to(results[at], backward.inputs[at]);
    }
    return results;
  }

  void evaluate(const KernelArgs& args) const override {
    if (is_floating(args.inputs.back().dtype)) {
      map_elements(args, formula_->real);
    } else {
      map_elements(args, formula_->integer);
    }
  }

 private:
  const Formula* formula_;
};

struct Cast final : OpOf<Cast, Rowwise> {
  static constexpr std::string_view kName = "cast";
  DType dtype = DType::float32;
  static void fields(auto& op, const auto& visit) { visit("dtype", op.dtype); }

  Types infer(const Types& inputs) const override { return {{dtype, inputs[0].shape}}; }
  std::optional<Primitive> primitive() const override { return Primitive::copy; }
  Tensors gradient(const Backward& b) const override { return {cast(b.dy(), b.x().dtype())}; }
  void evaluate(const KernelArgs& args) const override { convert_elements(args.inputs[0], args.outputs[0]); }
};

Tensor compute(Primitive primitive, Tensors inputs) {
  return apply_one(Elementwise(*std::ranges::find(kFormulas, primitive, &Formula::primitive)),
                   std::move(inputs));
}

Tensor binary(Primitive primitive, const Operand& a, const Operand& b) {
  return compute(primitive, {a.beside(b), b.beside(a)});
}

}  // namespace

void register_elementwise(OpRegistry& registry) {
  for (const Formula& formula : kFormulas) {
    registry.add(formula.name, [&](const Attributes&) { return std::make_shared<Elementwise>(formula); });
  }
  registry.add<Cast>();
}

}  // namespace detail::inline libcore

using detail::binary;
using detail::compute;
using detail::Primitive;

Tensor Operand::beside(const Operand& other) const {
  if (!is_number_) return tensor_;
  if (other.is_number_) return constant(number_);
  return detail::check_operands("a number takes the dtype of the tensor beside it", {other.tensor_},
                                [&] { return constant(number_, other.tensor_.dtype()); });
}

Tensor operator+(const Operand& a, const Operand& b) { return binary(Primitive::add, a, b); }
Tensor operator-(const Operand& a, const Operand& b) { return binary(Primitive::subtract, a, b); }
Tensor operator*(const Operand& a, const Operand& b) { return binary(Primitive::multiply, a, b); }
Tensor operator/(const Operand& a, const Operand& b) { return binary(Primitive::divide, a, b); }
Tensor operator-(const Tensor& x) { return compute(Primitive::negate, {x}); }
Tensor maximum(const Operand& a, const Operand& b) { return binary(Primitive::maximum, a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return binary(Primitive::minimum, a, b); }
Tensor less(const Operand& a, const Operand& b) { return binary(Primitive::less, a, b); }
Tensor greater(const Operand& a, const Operand& b) { return binary(Primitive::less, b, a); }
Tensor equal(const Operand& a, const Operand& b) { return binary(Primitive::equal, a, b); }
Tensor abs(const Tensor& x) { return compute(Primitive::abs, {x}); }
Tensor square(const Tensor& x) { return x * x; }
Tensor sqrt(const Tensor& x) { return compute(Primitive::sqrt, {x}); }
Tensor exp(const Tensor& x) { return compute(Primitive::exp, {x}); }
Tensor log(const Tensor& x) { return compute(Primitive::log, {x}); }
Tensor log1p(const Tensor& x) { return compute(Primitive::log1p, {x}); }
Tensor tanh(const Tensor& x) { return compute(Primitive::tanh, {x}); }
Tensor erf(const Tensor& x) { return compute(Primitive::erf, {x}); }
Tensor sin(const Tensor& x) { return compute(Primitive::sin, {x}); }
Tensor cos(const Tensor& x) { return compute(Primitive::cos, {x}); }

Tensor floor(const Tensor& x) { return is_floating(x.dtype()) ? compute(Primitive::floor, {x}) : x; }
Tensor round(const Tensor& x) { return is_floating(x.dtype()) ? compute(Primitive::round, {x}) : x; }
Tensor remainder(const Operand& a, const Operand& b) { return binary(Primitive::remainder, a, b); }

Tensor select(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  return compute(Primitive::select, {condition, if_true.beside(if_false), if_false.beside(if_true)});
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  detail::Cast op;
  op.dtype = dtype;
  return detail::apply_one(op, {x});
}

}  // namespace lockstep
