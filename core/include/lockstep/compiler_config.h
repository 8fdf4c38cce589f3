#pragma once

#include <cstdint>
#include <filesystem>

namespace lockstep {

/// Switches for looking into the compiler. None changes a result beyond rounding.
struct CompilerConfig {
  bool simplify = true;
  bool fuse = true;
  bool reuse_memory = true;
  std::filesystem::path dump_dir = {};  ///< if set, the result of each pass is written there
  bool winograd = true;  ///< large convolutions take fewer multiplications, and round a little more
};

/// Variables are float32 under all of these.
enum class Precision : std::uint8_t {
  float32,
  tf32,            ///< a GPU may round the factors of products to 10 bits; elsewhere it is float32
  mixed_bfloat16,  ///< training and evaluation store activations in bfloat16
};

}  // namespace lockstep
