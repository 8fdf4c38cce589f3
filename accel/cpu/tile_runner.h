#pragma once

#include <optional>
#include <vector>

#include "cpu/chain_code.h"
#include "cpu/loop_program.h"
#include "cpu/loop_tiling.h"

namespace lockstep::detail::inline libaccel::cpu {

/// Runs a loop's instructions on a tile. A loop of some size has machine code for its chains.
class TileRunner {
 public:
  TileRunner(const LoopProgram& program, const Tiling& tiling);

  /// If so, a register of a 16-bit tensor must point into the tensor, and not at a converted tile.
  bool converts_halves() const { return is_compiled_; }
  void operator()(const Register* registers, const TileRange& tile) const;

 private:
  struct Segment {
    std::vector<Instruction> interpreted;
    std::optional<ChainCode> code, first_code;  ///< the second for a strip's first tile, if it differs
  };

  bool is_compiled_;
  std::vector<Segment> segments_;
};

}  // namespace lockstep::detail::inline libaccel::cpu
