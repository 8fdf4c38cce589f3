// The code that is compiled for each instruction set, and chosen among at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lockstep/detail/op.h"

namespace lockstep::detail::cpu {

/// No instruction set has more floats in a vector.
inline constexpr std::size_t kWidestVector = 64;

/// The values of one tensor in the current tile.
struct Register {
  float* data = nullptr;
  std::size_t mask = ~std::size_t{0};  ///< on the index; 0 for a scalar, which fills one vector
};

struct Instruction {
  enum class Kind : std::uint8_t {
    map,      ///< out = primitive(a, b, c)
    sum,      ///< out += a
    moments,  ///< registers out, out + 1 and out + 2 hold the first a, and the sums of a - that and its
              ///< square
  };
  Kind kind = Kind::map;
  Primitive primitive = Primitive::copy;
  int out = 0, a = 0, b = 0, c = 0;
};

/// Runs the instructions on `count` elements. The first tile of a series starts the sums.
void run_tile(std::span<const Instruction> instructions, const Register* registers, std::size_t count,
              bool first_tile);

/// The elements from `first` on of a uniform Threefry stream.
void fill_uniform(std::uint64_t key, std::int64_t first, std::span<float> out);

/// The instruction set in use.
const char* simd_name();

}  // namespace lockstep::detail::cpu
