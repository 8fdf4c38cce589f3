// What the kernel must compute, bit for bit, in plain loops on the host's own floating point.
#pragma once

#include <cstdint>
#include <vector>

#include "fpga/command.h"

namespace lockstep::test {

using Words = std::vector<std::uint32_t>;

/// The command's addresses are offsets into `memory`.
void run_model(const detail::fpga::Command& command, Words& memory);

}  // namespace lockstep::test
