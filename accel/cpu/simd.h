// The code that is compiled for each instruction set, and chosen among at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "fusion/epilogue.h"

namespace lockstep::detail::inline libaccel::cpu {

inline constexpr std::int64_t kTile = 512;  // floats
/// The most floats of a tile that any instruction set processes at once.
inline constexpr std::size_t kWidestChunk = 256;

/// The values of one tensor in the current tile.
struct Register {
  float* data = nullptr;
  std::size_t mask = ~std::size_t{0};  ///< applied to the index; 0 for a scalar, which fills one chunk
};

struct Instruction {
  enum class Kind : std::uint8_t {
    map,      ///< out = primitive(a, b, c)
    sum,      ///< out += a
    round,    ///< out = a, as `dtype` holds it
    moments,  ///< out = the first a; out + 1 += a - out; out + 2 += (a - out)²
    row_map,  ///< a map of registers with one value for each row
    row_sum,  ///< out = the sum of each row of a
    row_max,
    spread,  ///< out = the value of a for each element's row
  };
  Kind kind = Kind::map;
  Primitive primitive = Primitive::copy;
  DType dtype = DType::float32;
  int out = 0, a = 0, b = 0, c = 0;

  // A chain is a series of cheap maps that pass their results on in the processor's registers.
  int chain = 0;             ///< the instructions from this one to the end of its chain; 0 outside one
  int chained_operand = -1;  ///< the operand, 0 to 2, that the instruction before has just computed
  bool stores = true;        ///< false if only the next instruction reads `out`
  int prefetch = -1;         ///< a register whose next tile this instruction prefetches
};

constexpr bool is_cheap(Primitive primitive) {
  return primitive <= Primitive::sqrt || primitive >= Primitive::add;
}

/// Whether the instructions read a register before they write it.
inline bool is_read(std::span<const Instruction> instructions, int index) {
  for (const Instruction& instruction : instructions) {
    if (instruction.a == index || instruction.b == index || instruction.c == index) return true;
    if (instruction.out == index) return false;
  }
  return false;
}

/// The elements that the instructions run on.
struct TileRange {
  std::size_t count, rows;
  std::size_t next;  ///< how far on in memory the next tile lies
  bool first;        ///< whether this tile is the first of its strip, and so starts the sums
};

void run_tile(std::span<const Instruction> instructions, const Register* registers, const TileRange& tile);

/// An Epilogue, with its tensors' addresses.
struct EpilogueArgs {
  const float* bias = nullptr;
  const float* addend = nullptr;
  Rectifier rectifier;

  /// A part of the result, whose first element is at `offset` and in the column `first_column`.
  struct Area {
    std::int64_t offset, rows, row_step, first_column, columns;
  };

  bool has_work() const { return bias != nullptr || addend != nullptr || rectifier.slope != 1; }
  void apply(float* result, const Area& area) const;
};

/// The instruction set in use.
const char* simd_name();

inline EpilogueArgs bind_epilogue(const Epilogue& epilogue, const KernelArgs& args) {
  auto input = args.inputs.end();
  EpilogueArgs bound{.rectifier = epilogue.rectifier};
  if (epilogue.addend) bound.addend = (--input)->as<float>();
  if (epilogue.bias) bound.bias = (--input)->as<float>();
  return bound;
}

}  // namespace lockstep::detail::inline libaccel::cpu
