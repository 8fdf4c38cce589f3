#include "cpu/simd.h"

#include <cmath>
#include <numbers>

#include "cpu/halves.h"
#include "cpu/row_reductions.h"
#include "lockstep/detail/elementary.h"
#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec as_number(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

// Highway's math functions are undefined outside their domains. The full_ wrappers follow IEEE everywhere.

/// `result` is the logarithm of `argument` wherever that is positive and finite.
HWY_INLINE Vec full_log(Vec argument, Vec result) {
  result = hn::IfThenElse(hn::Eq(argument, splat(0)), hn::Neg(hn::Inf(kFloats)), result);
  result = hn::IfThenElse(hn::Eq(argument, hn::Inf(kFloats)), argument, result);
  return hn::IfThenElse(hn::Ge(argument, splat(0)), result, hn::NaN(kFloats));
}

HWY_INLINE Vec full_tanh(Vec x) {
  return keep_nan(x, hn::Tanh(kFloats, hn::Clamp(x, splat(-10), splat(10))));
}

template <std::size_t Count>
HWY_INLINE Vec polynomial(Vec x, const std::array<float, Count>& highest_first) {
  Vec total = splat(0);
  for (const float coefficient : highest_first) total = hn::MulAdd(total, x, splat(coefficient));
  return total;
}

/// Formula 7.1.26 of Abramowitz and Stegun is within 1.5e-7. Near zero, that needs the Taylor series.
HWY_INLINE Vec full_erf(Vec x) {
  constexpr std::array kTail = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0.F};
  constexpr std::array kSeries = {-1.F / 1320, 1.F / 216, -1.F / 42, 1.F / 10, -1.F / 3, 1.F};
  const Vec size = hn::Min(hn::Abs(x), splat(5));
  const Vec squared = hn::Mul(size, size);
  const Vec t = hn::Div(splat(1), hn::MulAdd(size, splat(0.3275911F), splat(1)));
  const Vec far = hn::NegMulAdd(polynomial(t, kTail), hn::Exp(kFloats, hn::Neg(squared)), splat(1));
  const Vec near =
      hn::Mul(hn::Mul(size, splat(2 * std::numbers::inv_sqrtpi_v<float>)), polynomial(squared, kSeries));
  return keep_nan(x, hn::CopySign(hn::IfThenElse(hn::Lt(size, splat(0.5F)), near, far), x));
}

/// `result` is Highway's sine or cosine, whose domain is [-39000, 39000].
HWY_INLINE Vec full_periodic(Vec x, Vec result, double (*exact)(double)) {
  if (hn::AllTrue(kFloats, hn::Le(hn::Abs(x), splat(39000)))) return result;
  std::array<float, hn::MaxLanes(kFloats)> lanes{};
  hn::StoreU(x, kFloats, lanes.data());
  for (float& lane : lanes) lane = static_cast<float>(exact(lane));
  return hn::IfThenElse(hn::Le(hn::Abs(x), splat(39000)), result, hn::LoadU(kFloats, lanes.data()));
}

/// No vector formula is exact for a large quotient.
HWY_INLINE Vec full_remainder(Vec a, Vec b) {
  std::array<float, hn::MaxLanes(kFloats)> rests{}, divisors{};
  hn::StoreU(a, kFloats, rests.data());
  hn::StoreU(b, kFloats, divisors.data());
  for (std::size_t lane = 0; lane < rests.size(); ++lane)
    rests[lane] = std::fmod(rests[lane], divisors[lane]);
  const Vec rest = hn::LoadU(kFloats, rests.data());
  const auto opposed = hn::Xor(hn::Lt(rest, splat(0)), hn::Lt(b, splat(0)));
  return hn::IfThenElse(hn::And(opposed, hn::Ne(rest, splat(0))), hn::Add(rest, b), rest);
}

template <Primitive Op>
HWY_INLINE Vec compute(Vec a, Vec b, Vec c) {
  using enum Primitive;
  if constexpr (Op == copy) return a;
  if constexpr (Op == negate) return hn::Neg(a);
  if constexpr (Op == abs) return hn::Abs(a);
  if constexpr (Op == sqrt) return hn::Sqrt(a);
  if constexpr (Op == exp) return full_exp(a);
  if constexpr (Op == log) return full_log(a, hn::Log(kFloats, a));
  if constexpr (Op == log1p) return full_log(hn::Add(a, splat(1)), hn::Log1p(kFloats, a));
  if constexpr (Op == tanh) return full_tanh(a);
  if constexpr (Op == erf) return full_erf(a);
  if constexpr (Op == sin) return full_periodic(a, hn::Sin(kFloats, a), elementary::sin);
  if constexpr (Op == cos) return full_periodic(a, hn::Cos(kFloats, a), elementary::cos);
  if constexpr (Op == floor) return hn::Floor(a);
  if constexpr (Op == round) return hn::Round(a);
  if constexpr (Op == remainder) return full_remainder(a, b);
  if constexpr (Op == add) return hn::Add(a, b);
  if constexpr (Op == subtract) return hn::Sub(a, b);
  if constexpr (Op == multiply) return hn::Mul(a, b);
  if constexpr (Op == divide) return hn::Div(a, b);
  if constexpr (Op == maximum) return keep_nan(a, keep_nan(b, hn::Max(a, b)));
  if constexpr (Op == minimum) return keep_nan(a, keep_nan(b, hn::Min(a, b)));
  if constexpr (Op == less) return as_number(hn::Lt(a, b));
  if constexpr (Op == equal) return as_number(hn::Eq(a, b));
  if constexpr (Op == select) return hn::IfThenElse(hn::Eq(a, splat(0)), c, b);
}

/// Access to one whole vector of a tile.
struct Whole {
  std::size_t at;
  HWY_INLINE Vec load(Register from) const { return hn::LoadU(kFloats, from.data + (at & from.mask)); }
  HWY_INLINE void store(Vec value, Register to) const { hn::StoreU(value, kFloats, to.data + at); }
};

/// Access to the elements after the last whole vector.
struct Tail {
  std::size_t at, count;
  HWY_INLINE Vec load(Register from) const { return hn::LoadN(kFloats, from.data + (at & from.mask), count); }
  HWY_INLINE void store(Vec value, Register to) const { hn::StoreN(value, kFloats, to.data + at, count); }
};

template <class Body>
HWY_INLINE void for_each_vector(std::size_t at, std::size_t count, Body body) {
  const std::size_t lanes = hn::Lanes(kFloats);
  HWY_UNROLL(2)
  for (; at + lanes <= count; at += lanes) body(Whole{at});
  if (at < count) body(Tail{at, count - at});
}

template <Primitive Op>
HWY_INLINE void map(const Instruction& instruction, const Register* registers, std::size_t first,
                    std::size_t count) {
  for_each_vector(first, count,
                  [out = registers[instruction.out], a = registers[instruction.a],
                   b = registers[instruction.b], c = registers[instruction.c]](auto vector) HWY_ATTR {
                    vector.store(compute<Op>(vector.load(a), vector.load(b), vector.load(c)), out);
                  });
}

template <std::size_t... Ops>
HWY_INLINE void map_any(const Instruction& instruction, const Register* registers, std::size_t first,
                        std::size_t count, std::index_sequence<Ops...> /*all*/) {
  const auto op = static_cast<std::size_t>(instruction.primitive);
  (void)((op == Ops && (map<static_cast<Primitive>(Ops)>(instruction, registers, first, count), true)) ||
         ...);
}

/// As many vectors as half the processor's registers hold.
using Chunk = std::array<Vec, HWY_REGISTERS / 2>;
constexpr std::size_t kChunkFloats = std::tuple_size_v<Chunk> * kLanes;
static_assert(kChunkFloats <= kWidestChunk);

template <Primitive Op, int Handed>
HWY_INLINE void link(Chunk& chunk, const float* a, const float* b, const float* c) {
  if constexpr (is_cheap(Op)) {
    HWY_UNROLL(16)
    for (std::size_t at = 0; at < chunk.size(); ++at) {
      chunk[at] = compute<Op>(Handed == 0 ? chunk[at] : hn::LoadU(kFloats, a + at * kLanes),
                              Handed == 1 ? chunk[at] : hn::LoadU(kFloats, b + at * kLanes),
                              Handed == 2 ? chunk[at] : hn::LoadU(kFloats, c + at * kLanes));
    }
  }
}

template <std::size_t... Forms>
HWY_INLINE void link_any(const Instruction& instruction, Chunk& chunk, const float* a, const float* b,
                         const float* c, std::index_sequence<Forms...> /*all*/) {
  const auto form =
      static_cast<std::size_t>(instruction.primitive) * 3 + std::max(instruction.chained_operand, 0);
  (void)((form == Forms && (link<static_cast<Primitive>(Forms / 3), Forms % 3>(chunk, a, b, c), true)) ||
         ...);
}

/// Runs a chain on the whole chunks of a tile, and returns how many elements those are.
HWY_NOINLINE std::size_t run_chain(std::span<const Instruction> chain, const Register* registers,
                                   const TileRange& tile) {
  const std::size_t end = tile.count / kChunkFloats * kChunkFloats;
  Chunk chunk;  // braces would not zero NEON's vectors
  HWY_UNROLL(16)
  for (Vec& vector : chunk) vector = hn::Zero(kFloats);
  for (std::size_t first = 0; first < end; first += kChunkFloats) {
    const auto address = [&](int index) { return registers[index].data + (first & registers[index].mask); };
    for (const Instruction& instruction : chain) {
      if (instruction.prefetch >= 0) {
        const float* upcoming = address(instruction.prefetch) + tile.next;
        HWY_UNROLL(16)
        for (std::size_t at = 0; at < kChunkFloats; at += 16) hwy::Prefetch(upcoming + at);
      }
      const float* a = address(instruction.a);
      if (instruction.chained_operand < 0) link<Primitive::copy, 1>(chunk, a, a, a);
      link_any(instruction, chunk, a, address(instruction.b), address(instruction.c),
               std::make_index_sequence<kPrimitiveCount * 3>());
      if (!instruction.stores) continue;
      float* out = address(instruction.out);
      HWY_UNROLL(16)
      for (std::size_t at = 0; at < chunk.size(); ++at) hn::StoreU(chunk[at], kFloats, out + at * kLanes);
    }
  }
  return end;
}

HWY_INLINE void add_to_sum(Register x, Register sum, std::size_t count, bool first) {
  for_each_vector(0, count, [=](auto vector) HWY_ATTR {
    vector.store(first ? vector.load(x) : hn::Add(vector.load(sum), vector.load(x)), sum);
  });
}

// Summing differences from a sample keeps the variance accurate when the mean is far from zero.
HWY_INLINE void add_to_moments(Register x, const Register* state, std::size_t count, bool first) {
  for_each_vector(0, count, [=, shift = state[0], sum = state[1], squares = state[2]](auto vector) HWY_ATTR {
    if (first) vector.store(vector.load(x), shift);
    const Vec gap = hn::Sub(vector.load(x), vector.load(shift));
    vector.store(first ? gap : hn::Add(vector.load(sum), gap), sum);
    vector.store(first ? gap : hn::MulAdd(gap, gap, vector.load(squares)), squares);
  });
}

void round_to(DType dtype, Register x, Register out, std::size_t count) {
  for_each_vector(0, count, [=](auto vector) HWY_ATTR {
    vector.store(dtype == DType::bfloat16 ? rounded_to_bfloat16(vector.load(x)) : vector.load(x), out);
  });
  std::array<std::byte, 2 * kTile> halves;
  for (std::size_t at = 0; dtype == DType::float16 && at < count; at += kTile) {
    const std::span piece(out.data + at, std::min<std::size_t>(kTile, count - at));
    to_half(piece, dtype, halves.data());
    from_half(dtype, halves.data(), piece);
  }
}

HWY_INLINE void spread(const float* values, Register out, const TileRange& tile) {
  const std::size_t columns = out.mask == 0 ? kChunkFloats : tile.count / tile.rows;
  for (std::size_t row = 0; row < tile.rows; ++row, out.data += columns)
    for_each_vector(0, columns,
                    [=, value = splat(values[row])](auto vector) HWY_ATTR { vector.store(value, out); });
}

void apply_epilogue_with(const EpilogueArgs& epilogue_args, float* result, const EpilogueArgs::Area& area) {
  const auto input = [](const float* values, std::int64_t first) {
    // Unlike 0, adding -0 changes no bit.
    static constexpr auto kNothing = [] {
      std::array<float, kWidestChunk> zeros{};
      zeros.fill(-0.F);
      return zeros;
    }();
    return values ? Register{const_cast<float*>(values) + first}
                  : Register{const_cast<float*>(kNothing.data()), 0};
  };
  const Register bias = input(epilogue_args.bias, area.first_column);
  const float slope = epilogue_args.rectifier.slope;
  const Vec ceiling = splat(epilogue_args.rectifier.ceiling);
  for (std::int64_t row = 0; row < area.rows; ++row) {
    const std::int64_t first = area.offset + row * area.row_step;
    for_each_vector(
        0, area.columns,
        [=, out = Register{result + first}, addend = input(epilogue_args.addend, first)](auto vector)
            HWY_ATTR {
              Vec x = hn::Add(hn::Add(vector.load(out), vector.load(bias)), vector.load(addend));
              x = hn::IfThenElse(hn::Lt(x, splat(0)), slope == 0 ? splat(0) : hn::Mul(x, splat(slope)), x);
              vector.store(hn::IfThenElse(hn::Gt(x, ceiling), ceiling, x), out);
            });
  }
}

void run_tile_with(std::span<const Instruction> instructions, const Register* registers,
                   const TileRange& tile) {
  while (!instructions.empty()) {
    const int chain = instructions.front().chain;
    const std::span next = instructions.first(std::max(chain, 1));
    instructions = instructions.subspan(next.size());
    const std::size_t done = chain > 0 ? run_chain(next, registers, tile) : 0;
    if (done == tile.count) continue;
    for (const Instruction& instruction : next) {
      switch (instruction.kind) {
        case Instruction::Kind::map:
        case Instruction::Kind::row_map:
          map_any(instruction, registers, done,
                  instruction.kind == Instruction::Kind::map ? tile.count : tile.rows,
                  std::make_index_sequence<kPrimitiveCount>());
          break;
        case Instruction::Kind::row_sum:
        case Instruction::Kind::row_max:
          (instruction.kind == Instruction::Kind::row_sum ? sum_rows : max_rows)(
              {registers[instruction.a].data, tile.count}, {registers[instruction.out].data, tile.rows});
          break;
        case Instruction::Kind::spread:
          spread(registers[instruction.a].data, registers[instruction.out], tile);
          break;
        case Instruction::Kind::sum:
          add_to_sum(registers[instruction.a], registers[instruction.out], tile.count, tile.first);
          break;
        case Instruction::Kind::round:
          round_to(instruction.dtype, registers[instruction.a], registers[instruction.out], tile.count);
          break;
        case Instruction::Kind::moments:
          add_to_moments(registers[instruction.a], registers + instruction.out, tile.count, tile.first);
          break;
      }
    }
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(run_tile_with);
HWY_EXPORT(apply_epilogue_with);
HWY_EXPORT(target_name);

void run_tile(std::span<const Instruction> instructions, const Register* registers, const TileRange& tile) {
  HWY_DYNAMIC_DISPATCH(run_tile_with)(instructions, registers, tile);
}

void EpilogueArgs::apply(float* result, const Area& area) const {
  HWY_DYNAMIC_DISPATCH(apply_epilogue_with)(*this, result, area);
}

const char* simd_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
