#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace lockstep {

/// Switches for debugging the compiler. No switch changes a result beyond rounding.
struct CompilerConfig {
  bool simplify = true;
  bool fuse = true;
  bool reuse_memory = true;
  std::filesystem::path dump_dir = {};  ///< if set, the result of each pass is written there
  bool winograd = true;     ///< Winograd convolutions: fewer multiplications, slightly more rounding error
  bool cuda_graphs = true;  ///< if false, a GPU waits after each launch, and an error names the kernel
  std::int64_t cudnn_workspace_megabytes = 4096;  ///< the most that one convolution may take
  std::vector<std::int64_t> cudnn_barred_engines = {};
};

/// The precision of training. Variables are float32 in every mode.
enum class Precision : std::uint8_t {
  float32,
  tf32,            ///< a GPU may round the operands of layers' products to 10 bits; other devices use float32
  mixed_bfloat16,  ///< training and evaluation store activations in bfloat16
};

}  // namespace lockstep
