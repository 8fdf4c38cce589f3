// Lockstep's own random numbers in ONNX ops, so that an exported generator draws the same images.

#include "lockstep/detail/ops/random.h"

#include <cmath>
#include <numbers>

#include "lockstep/detail/threefry.h"
#include "onnx/rules.h"

namespace lockstep::detail::inline libinterop::onnx {
namespace {

/// 64 bits as two 32-bit words. They are held in int64, since runtimes lack most unsigned kernels.
struct Words {
  Value low, high;
};

class Bits {
 public:
  explicit Bits(Writer& out) : out_(out) {}

  Words split(const Value& integer) {
    const Value low = wrapped(integer);
    return {low, wrapped(shifted_right(out_.op("Sub", {integer, low}), 32))};
  }

  /// As threefry() in threefry.h.
  Words threefry(const Words& key, const Words& counter) {
    const Value parity = out_.scalar(threefry_schedule(0)[2]);
    const std::array schedule = {key.low, key.high, exclusive_or(exclusive_or(key.low, key.high), parity)};
    Value a = plus(counter.low, schedule[0]);
    Value b = plus(counter.high, schedule[1]);
    for (int round = 0; round < kThreefryRounds; ++round) {
      a = plus(a, b);
      b = exclusive_or(rotated_left(b, kThreefryRotations[round % 8]), a);
      if (round % 4 != 3) continue;
      const int injection = round / 4 + 1;
      a = plus(a, schedule[injection % 3]);
      b = plus(b, out_.op("Add", {schedule[(injection + 1) % 3], out_.scalar(injection)}));
    }
    return {a, b};
  }

  Value unit_interval(const Value& word, DType dtype) {
    return out_.op("Mul", {out_.cast(shifted_right(word, 8), dtype), out_.scalar(0x1p-24, dtype)});
  }

 private:
  Value power_of_two(int exponent) { return out_.scalar(std::ldexp(1, exponent)); }
  Value wrapped(const Value& x) { return out_.op("BitwiseAnd", {x, out_.scalar(0xFFFFFFFF)}); }
  Value plus(const Value& a, const Value& b) { return wrapped(out_.op("Add", {a, b})); }
  Value exclusive_or(const Value& a, const Value& b) { return out_.op("BitwiseXor", {a, b}); }
  Value shifted_right(const Value& x, int bits) { return out_.op("Div", {x, power_of_two(bits)}); }
  Value rotated_left(const Value& x, int bits) {
    const Value upper = out_.op("Mul", {x, power_of_two(bits)});
    return plus(upper, shifted_right(x, 32 - bits));
  }

  Writer& out_;
};

}  // namespace

Value random_draw(const NodeContext& context) {
  Writer& out = context.out;
  const RandomDraw& op = *context.node.op_as<RandomDraw>();
  const DType dtype = op.type.dtype;
  Bits bits(out);

  const auto stream = static_cast<std::uint64_t>(op.stream);
  Words key = {out.scalar(static_cast<std::uint32_t>(stream)),
               out.scalar(static_cast<std::uint32_t>(stream >> 32))};
  for (const int field : {0, 1})  // the clock's seed, then its step
    key = bits.threefry(key, bits.split(out.op("Gather", {context.x[0], out.scalar(field)})));

  const Value shape = out.sizes(op.type.shape);
  const Value count = out.op("ReduceProd", {shape}, {{"keepdims", 0}});
  const Value element = out.op("Range", {out.scalar(0), count, out.scalar(1)});
  const Words drawn = bits.threefry(key, bits.split(out.op("Div", {element, out.scalar(2)})));
  Value even = bits.unit_interval(drawn.low, dtype);
  Value odd = bits.unit_interval(drawn.high, dtype);
  if (op.normal) {  // Box-Muller
    const Value logarithm = out.op("Log", {out.op("Sub", {out.scalar(1, dtype), even})});
    const Value radius = out.op("Sqrt", {out.op("Mul", {logarithm, out.scalar(-2, dtype)})});
    const Value angle = out.op("Mul", {odd, out.scalar(2 * std::numbers::pi, dtype)});
    even = out.op("Mul", {radius, out.op("Cos", {angle})});
    odd = out.op("Mul", {radius, out.op("Sin", {angle})});
  }
  const Value is_odd = out.cast(out.op("Mod", {element, out.scalar(2)}), DType::boolean);
  return out.op("Reshape", {out.op("Where", {is_odd, odd, even}), shape});
}

}  // namespace lockstep::detail::inline libinterop::onnx
