#pragma once

#include <set>
#include <vector>

#include "cpu/simd.h"
#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::cpu {

/// How a register is loaded or stored. The loop's domain is seen as rows of its last axis.
enum class Role : std::uint8_t {
  temporary,
  row_temporary,  ///< one value for each row of the tile
  spread,         ///< such values, each repeated along its row
  scalar_input,
  column_input,    ///< float32, the same in every row
  streamed_input,  ///< float32 of the domain's shape, read where it lies
  half_input,      ///< a 16-bit type of the domain's shape; only an interpreted loop widens it into the tile
  row_input,       ///< float32, one value for each row
  gathered_input,  ///< any other type or broadcast, copied into the tile
  streamed_output,
  row_output,
  half_output,
  bool_output,
  sum,
  moments,  ///< the first of three accumulators
  accumulator,
};

struct RegisterUse {
  Role role = Role::temporary;
  int argument = 0;         ///< the index among the step's inputs or outputs
  Strides strides{};        ///< of a gathered input over the domain
  std::int64_t period = 1;  ///< how many rows in succession a gathered input repeats
};

/// A fused loop as instructions on tile-sized registers.
struct LoopProgram {
  Tensors inputs, outputs;
  std::vector<RegisterUse> registers;
  std::vector<Instruction> instructions;
  std::vector<InPlace> in_place;
  bool needs_whole_rows = false;
};

LoopProgram compile_loop(const std::vector<NodePtr>& nodes, const Dims& domain,
                         const std::set<ValueId>& read_elsewhere);

}  // namespace lockstep::detail::inline libaccel::cpu
