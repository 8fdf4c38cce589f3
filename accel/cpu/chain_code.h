// Machine code for the cheap instructions of a loop, which keeps their values in the processor's registers.
// It gives the bits that run_tile() gives.
#pragma once

#include <memory>

#include "cpu/simd.h"

namespace lockstep::detail::inline libaccel::cpu {

/// How a register's memory is read and written.
enum class Storage : std::uint8_t {
  tile,      ///< floats in the first-level cache
  scalar,    ///< one value, repeated over a vector
  stream,    ///< floats in their tensor
  bfloat16,  ///< in their tensor too
};

struct Chain {
  std::span<const Instruction> instructions;
  std::span<const Storage> storage;  ///< by register
  std::vector<bool> stores;          ///< by instruction: whether anything after the chain reads its result
  std::int64_t ahead;                ///< how many elements further on in a tensor to prefetch
  bool starts_sums = false;
};

class ChainCode {
 public:
  /// Whether there is code for the instruction set in use, and for this instruction.
  static bool is_available();
  static bool takes(const Instruction& instruction);

  explicit ChainCode(const Chain& chain);
  void operator()(const Register* registers, const TileRange& tile) const {
    function_(registers, tile.count);
  }

 private:
  std::shared_ptr<const void> memory_;
  void (*function_)(const Register*, std::size_t count) = nullptr;
};

}  // namespace lockstep::detail::inline libaccel::cpu
