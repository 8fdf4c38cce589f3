#include "ops/exact_sum.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "ops/common.h"

namespace lockstep::detail::inline libcore {
namespace {

/// A number in base 2¹⁶, counted in T's smallest denormal. Digits hold more than 16 bits between carries.
template <class T>
struct FixedPoint {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int kBase = 16, kFraction = Limits::digits - 1, kInfinite = 2 * Limits::max_exponent - 1;
  static constexpr int kDigits = (kInfinite + kFraction) / kBase + 2;

  std::array<std::int64_t, kDigits> digits{};
  std::array<std::int64_t, 2> infinities{};  ///< by sign; a NaN counts as one of each

  void add(std::span<const T> values) {
    constexpr std::size_t kBetweenCarries = 1 << 20;
    for (std::size_t first = 0; first < values.size(); first += kBetweenCarries) {
      // Neighbours often meet in one digit, where each addition would wait for the last.
      std::array<FixedPoint, 4> lanes{};
      const std::span block = values.subspan(first, std::min(kBetweenCarries, values.size() - first));
      for (std::size_t at = 0; at < block.size(); ++at) lanes[at % lanes.size()].add(block[at]);
      for (const FixedPoint& lane : lanes) {
        std::ranges::transform(digits, lane.digits, digits.begin(), std::plus());
        std::ranges::transform(infinities, lane.infinities, infinities.begin(), std::plus());
      }
      carry();
    }
  }

  T rounded() {
    if (infinities[0] > 0) return infinities[1] > 0 ? Limits::quiet_NaN() : Limits::infinity();
    if (infinities[1] > 0) return -Limits::infinity();
    carry();
    const bool negative = digits.back() < 0;
    if (negative) std::ranges::transform(digits, digits.begin(), std::negate());
    carry();
    double total = 0;
    for (int at = 0; at < kDigits; ++at)
      total +=
          std::ldexp(static_cast<double>(digits[at]), at * kBase + Limits::min_exponent - Limits::digits);
    return static_cast<T>(negative ? -total : total);
  }

 private:
  void add(T value) {
    const auto bits = std::bit_cast<Bits>(value);
    const int sign = static_cast<int>(bits >> (8 * sizeof(T) - 1));
    const int exponent = static_cast<int>(bits >> kFraction) & kInfinite;
    const auto fraction = static_cast<std::int64_t>(bits & ((Bits{1} << kFraction) - 1));
    if (exponent == kInfinite) {
      ++infinities[sign];
      if (fraction != 0) ++infinities[1 - sign];
      return;
    }
    std::int64_t mantissa = fraction | (exponent > 0 ? std::int64_t{1} << kFraction : 0);
    const auto place = static_cast<unsigned>(std::max(exponent - 1, 0));
    const std::int64_t scale = (1 - 2 * sign) * (std::int64_t{1} << place % kBase);
    std::int64_t* digit = &digits[place / kBase];
    for (int left = Limits::digits; left > 24; left -= kBase, mantissa >>= kBase)
      *digit++ += (mantissa & ((1 << kBase) - 1)) * scale;
    *digit += mantissa * scale;
  }

  void carry() {
    for (int at = 0; at + 1 < kDigits; ++at) {
      digits[at + 1] += digits[at] >> kBase;
      digits[at] &= (1 << kBase) - 1;
    }
  }
};

void with_fixed_point(DType dtype, const auto& work) {
  return dtype == DType::float32 ? work(FixedPoint<float>(), float{}) : work(FixedPoint<double>(), double{});
}

struct ExactSum final : OpOf<ExactSum, Rowwise> {
  static constexpr std::string_view kName = "exact_sum";

  Types infer(const Types& inputs) const override {
    std::int64_t words = 0;
    with_fixed_point(inputs[0].dtype, [&](auto sum, auto /*type*/) { words = sizeof sum / sizeof words; });
    return {{DType::int64, {words}}};
  }
  double flops(const Node& node) const override { return elements(type_of(node.inputs[0])); }
  void evaluate(const KernelArgs& args) const override {
    const View& x = args.inputs[0];
    with_fixed_point(x.dtype, [&]<class T>(auto sum, T) {
      sum.add(std::span<const T>(x.as<T>(), x.size()));
      std::ranges::copy(sum.infinities,
                        std::ranges::copy(sum.digits, args.outputs[0].as<std::int64_t>()).out);
    });
  }
};

struct RoundedSum final : OpOf<RoundedSum, Rowwise> {
  static constexpr std::string_view kName = "rounded_sum";
  TensorType type;
  static void fields(auto& op, const auto& visit) {
    visit("dtype", op.type.dtype);
    visit("shape", op.type.shape);
  }

  Types infer(const Types& /*inputs*/) const override { return {type}; }
  void evaluate(const KernelArgs& args) const override {
    with_fixed_point(type.dtype, [&]<class T>(auto sum, T) {
      const auto* words = args.inputs[0].as<std::int64_t>();
      std::copy_n(words, sum.digits.size(), sum.digits.begin());
      std::copy_n(words + sum.digits.size(), sum.infinities.size(), sum.infinities.begin());
      *args.outputs[0].as<T>() = sum.rounded();
    });
  }
};

}  // namespace

Tensor exact_sum(const Tensor& x) { return apply_one(ExactSum(), {x}); }
bool is_exact_sum(const Node& node) { return node.op_as<ExactSum>() != nullptr; }

Tensor rounded_sum(const Tensor& digits, const TensorType& type) {
  RoundedSum op;
  op.type = type;
  return apply_one(std::move(op), {digits});
}

}  // namespace lockstep::detail::inline libcore
