#include "accel/fpga/model.h"

#include <bit>
#include <cmath>
#include <limits>

namespace lockstep::test {
namespace {

using namespace detail::fpga;

constexpr float kSmallest = std::numeric_limits<float>::min();

float flushed(float x) {
  if (std::isnan(x)) return std::numeric_limits<float>::quiet_NaN();
  return std::abs(x) < kSmallest ? std::copysign(0.0F, x) : x;
}

float plus(float x, float y) { return flushed(flushed(x) + flushed(y)); }

/// Like x86 in its flush-to-zero mode, this rounds to 24 bits before it asks whether the product is too
/// small.
float times(float x, float y) {
  const double exact = static_cast<double>(flushed(x)) * flushed(y);
  const bool vanishes = std::abs(static_cast<float>(exact * 0x1p64)) < kSmallest * 0x1p64;
  return flushed(static_cast<float>(vanishes ? exact * 0 : exact));
}

float leaked(float x, float slope) { return flushed(slope) == 0 ? 0 : times(x, slope); }

/// One turn of a command's two outer loops.
struct Turn {
  const Command& command;
  Words& memory;
  std::size_t inner, outer;

  std::uint32_t& word(const Matrix& matrix, std::size_t row, std::size_t column) const {
    if ((matrix.layout & kOneRow) != 0) row = 0;
    if ((matrix.layout & kOneColumn) != 0) column = 0;
    if ((matrix.layout & kTransposed) != 0) std::swap(row, column);
    return memory.at(matrix.address / 4 + outer * matrix.repeat_strides[1] +
                     inner * matrix.repeat_strides[0] + row * matrix.stride + column);
  }
  float a(std::size_t row, std::size_t column) const {
    return std::bit_cast<float>(word(command.a, row, column));
  }
  float b(std::size_t row, std::size_t column) const {
    return std::bit_cast<float>(word(command.b, row, column));
  }

  float reduced(std::size_t i, std::size_t j) const {
    float total = command.accumulate ? std::bit_cast<float>(word(command.c, i, j)) : 0;
    for (std::size_t at = 0; at < command.k; ++at)
      total = plus(total, command.opcode == Opcode::gemm ? times(a(i, at), b(at, j)) : b(at, j));
    return total;
  }

  float result(std::size_t i, std::size_t j) const {
    switch (command.opcode) {
      case Opcode::fill: return command.scalar;
      case Opcode::copy: return a(i, j);
      case Opcode::add: return plus(a(i, j), b(i, j));
      case Opcode::subtract: return plus(a(i, j), -b(i, j));
      case Opcode::multiply: return times(a(i, j), b(i, j));
      case Opcode::leaky_relu:
        return flushed(a(i, j)) < 0 ? leaked(a(i, j), command.scalar) : flushed(a(i, j));
      case Opcode::leaky_relu_gradient:
        return flushed(b(i, j)) > 0 ? flushed(a(i, j)) : leaked(a(i, j), command.scalar);
      default: return reduced(i, j);
    }
  }
};

}  // namespace

void run_model(const Command& command, Words& memory) {
  for (std::size_t index = 0; index < std::size_t{command.repeats[0]} * command.repeats[1]; ++index) {
    const Turn turn{command, memory, index % command.repeats[0], index / command.repeats[0]};
    for (std::size_t i = 0; i < command.m; ++i) {
      for (std::size_t j = 0; j < command.n; ++j)
        turn.word(command.c, i, j) = std::bit_cast<std::uint32_t>(turn.result(i, j));
    }
  }
}

}  // namespace lockstep::test
