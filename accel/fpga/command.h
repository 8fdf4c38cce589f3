// The commands that the kernel reads. rtl/kernel_pkg.sv has the same layout; see docs/backends.md.
#pragma once

#include <array>
#include <cstdint>

namespace lockstep::detail::inline libaccel::fpga {

inline constexpr std::uint16_t kCommandVersion = 1;
/// The kernel works on squares of this side, so rows of this length suit it best.
inline constexpr std::uint32_t kTile = 64;

enum class Opcode : std::uint8_t {
  none,                 ///< the kernel refuses it, so that it never runs blank memory
  gemm,                 ///< c[m, n] = a[m, k] b[k, n]
  sum,                  ///< c[1, n] = the sum of the rows of b[k, n]
  fill,                 ///< c = scalar; fill and copy move any bits unchanged
  copy,                 ///< c = a
  add,                  ///< c = a + b
  subtract,             ///< c = a - b
  multiply,             ///< c = a * b
  leaky_relu,           ///< c = a < 0 ? a * scalar : a
  leaky_relu_gradient,  ///< c = b > 0 ? a : a * scalar
};

constexpr bool reduces(Opcode opcode) { return opcode == Opcode::gemm || opcode == Opcode::sum; }
constexpr bool reads_a(Opcode opcode) { return opcode != Opcode::fill && opcode != Opcode::sum; }
constexpr bool reads_b(Opcode opcode) {
  return opcode != Opcode::fill && opcode != Opcode::copy && opcode != Opcode::leaky_relu;
}

/// The bits of Matrix::layout, for a and b. A gemm broadcasts nothing.
inline constexpr std::uint32_t kTransposed = 1, kOneRow = 2, kOneColumn = 4;

/// An operand of a command. Strides are in words.
struct Matrix {
  std::uint64_t address = 0;  ///< in bytes
  std::uint32_t stride = 0;   ///< between the rows that lie in memory
  std::array<std::uint32_t, 2> repeat_strides{};
  std::uint32_t layout = 0;
};

/// One operation. No word of c may repeat or alias a or b, except for an element-wise op done in place.
struct Command {
  std::uint16_t version = kCommandVersion;
  Opcode opcode = Opcode::none;
  bool accumulate = false;  ///< a gemm or a sum starts from c rather than from zero
  float scalar = 0;
  std::uint32_t m = 1, n = 1, k = 1;
  std::array<std::uint32_t, 2> repeats = {1, 1};  ///< two loops around the whole operation
  std::array<std::uint32_t, 7> spare{};
  Matrix a, b, c;
};

static_assert(sizeof(Command) == 128);

}  // namespace lockstep::detail::inline libaccel::fpga
