#include "lockstep/random.h"

#include <cmath>
#include <numbers>

#include "lockstep/detail/elementary.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/detail/trace.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// Inputs: x, and uniform noise of the same shape.
struct Dropout final : OpOf<Dropout, FusedLikeInput> {
  static constexpr std::string_view kName = "dropout";
  double rate = 0;
  static void fields(auto& op, const auto& visit) { visit("rate", op.rate); }

  Tensors expand(const Tensors& x) const override {
    return {select(less(x[1], rate), 0, x[0] * (1 / (1 - rate)))};
  }
  Tensors gradient(const Backward& b) const override { return {apply_one(*this, {b.dy(), b.x(1)})}; }
};

std::array<double, 2> draw_pair(std::uint64_t bits, bool normal) {
  const double u = unit_interval(static_cast<std::uint32_t>(bits));
  const double v = unit_interval(static_cast<std::uint32_t>(bits >> 32));
  if (!normal) return {u, v};
  const double radius = std::sqrt(-2 * elementary::log(1 - u));  // Box-Muller
  const auto [sine, cosine] = elementary::sincos(2 * std::numbers::pi * v);
  return {radius * cosine, radius * sine};
}

Tensor draw(const RandomKey& key, const TensorType& type, bool normal) {
  located("random", [&] { require_floating(type); });
  if (is_half(type.dtype)) {
    const Tensor wide = draw(key, {DType::float32, type.shape}, normal);
    const double below_one = 1 - (type.dtype == DType::bfloat16 ? 0x1p-8 : 0x1p-11);  // more would round to 1
    return cast(normal ? wide : minimum(wide, below_one), type.dtype);
  }
  if (batch_axis_count(type.shape) > 1) reject("random: ", type.shape, " has more than one batch axis");
  // An example's numbers are consecutive, so they are drawn with the batch axis first.
  const std::int64_t axis = batch_axis(type.shape).value_or(0);
  Axes order = first_axes(std::ssize(type.shape));
  RandomDraw op;
  op.normal = normal;
  op.stream = static_cast<std::int64_t>(RandomStream::of(key).stream);
  op.type = type;
  if (axis != 0) {
    std::swap(order[0], order[axis]);
    std::swap(op.type.shape[0], op.type.shape[axis]);
  }
  if (batch_axis(type.shape)) op.example_size = element_count(dims_of(at_batch(type.shape, 1)));
  return transpose(apply_one(std::move(op), {RandomStream::of(key).clock}), order);
}

}  // namespace

void register_random(OpRegistry& registry) { registry.add<RandomDraw, Dropout>(); }

Tensor dropout_by(const Tensor& noise, const Tensor& x, double rate) {
  Dropout op;
  op.rate = rate;
  return cast(apply_one(op, {cast(x, noise.dtype()), noise}), x.dtype());
}

RandomDraw::Start RandomDraw::start(const View& clock) const {
  const auto* time = clock.as<std::int64_t>();
  return {threefry(threefry(stream, time[0]), time[1]), (time[2] + first_row) * example_size};
}

OpPtr RandomDraw::bind(const Binding& binding) const {
  const auto op = bound_copy(binding);
  op->first_row = binding.first_row;
  return op;
}

void RandomDraw::evaluate(const KernelArgs& args) const {
  const auto [key, first] = start(args.inputs[0]);
  std::array<double, 2> pair{};
  for (std::int64_t index = 0, count = args.outputs[0].size(); index < count; ++index) {
    const std::int64_t element = first + index;
    if (index == 0 || element % 2 == 0) pair = draw_pair(threefry(key, element / 2), normal);
    args.outputs[0].set(index, pair[element % 2]);
  }
}

}  // namespace detail::inline libcore

RandomKey random_key(std::int64_t seed) {
  return detail::RandomStream{constant(detail::clock_value(seed, 0, 0)), 0}.key();
}

Tensor random_uniform(const RandomKey& key, const Shape& shape, DType dtype) {
  return detail::draw(key, {dtype, shape}, false);
}

Tensor random_normal(const RandomKey& key, const Shape& shape, DType dtype) {
  return detail::draw(key, {dtype, shape}, true);
}

// A draw has 24 bits. Two of them keep all integers equally likely, to one part in 2^16 at worst.
Tensor random_integers(const RandomKey& key, const Shape& shape, std::int64_t low, std::int64_t high) {
  const double count = static_cast<double>(high) - static_cast<double>(low);
  if (!(count >= 1 && count <= 0x1p32))
    detail::reject("random_integers: expected from 1 to 2^32 integers to choose from, found a low of ", low,
                   " and a high of ", high);
  Shape pairs = shape;
  pairs.emplace_back(2);
  const Tensor digits = cast(random_uniform(key, pairs), DType::float64);
  const Tensor fraction = sum(digits * constant(Array({2}, std::vector{1.0, 0x1p-24})), {-1});
  return cast(fraction * count, DType::int64) + constant(Array({}, Dims{low}));
}

// The largest of the logits plus Gumbel noise has the distribution of their softmax.
Tensor random_categorical(const RandomKey& key, const Tensor& logits) {
  detail::axis_in("random_categorical", logits, -1);
  detail::check_operands("random_categorical", {logits},
                         [&] { detail::require_floating(detail::type_of(logits)); });
  const Tensor wide = cast(logits, detail::widened(logits.dtype()));
  const Tensor uniform = maximum(random_uniform(key, wide.shape(), wide.dtype()), 0x1p-25);
  return argmax(wide - max(wide, {-1}, true) - log(-log(uniform)));
}

Tensor dropout(const RandomKey& key, const Tensor& x, double rate) {
  if (std::isnan(rate) || rate < 0 || rate >= 1) {
    detail::reject("dropout: expected a rate in [0, 1), found ", rate);
  }
  if (rate == 0) return x;
  // 16 bits would distort the rate.
  return detail::dropout_by(random_uniform(key, x.shape(), detail::widened(x.dtype())), x, rate);
}

}  // namespace lockstep
