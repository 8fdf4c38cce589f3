// The commands that compute one node, written before its tensors have addresses.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "fpga/command.h"
#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libaccel::fpga {

enum class Slot : std::uint8_t { first_input, second_input, output, scratch };

/// A word of one of the node's tensors.
struct Location {
  Slot slot = Slot::output;
  std::int64_t word = 0;
};

/// One loop of an element-wise operation, with the stride of a, b and c along it.
struct Axis {
  std::int64_t size;
  std::array<std::int64_t, 3> strides;
};

class Routine {
 public:
  using Locations = std::array<Location, 3>;  ///< of a, b and c

  struct Instruction {
    Command command;  ///< its addresses are offsets into the slots
    std::array<Slot, 3> slots;
  };

  void add(Command command, const Locations& locations);
  /// An element-wise operation over nested loops, the outermost first. Returns false, and adds nothing, if
  /// more than four remain after merging those that run on into each other.
  bool add_loops(Opcode opcode, std::vector<Axis> axes, const Locations& locations, float scalar = 0);
  /// Adds an element-wise operation over consecutive words.
  void add_flat(Opcode opcode, std::int64_t words, const Locations& locations, float scalar = 0);

  const std::vector<Instruction>& instructions() const { return instructions_; }

  const char* unit = "vector unit";
  std::int64_t scratch_words = 0;
  bool in_place = false;  ///< the output may replace an input of its size

 private:
  void add_run(Command command, const Axis& axis, Locations locations);

  std::vector<Instruction> instructions_;
};

/// A size or stride as 32 bits. The value fits, because a node with a larger tensor is refused.
constexpr std::uint32_t to_uint32(std::int64_t words) { return static_cast<std::uint32_t>(words); }

// These two return nothing for a node that they cannot compute.

std::optional<Routine> product_routine(const Node& node);
std::optional<Routine> vector_routine(const Node& node);

}  // namespace lockstep::detail::inline libaccel::fpga
