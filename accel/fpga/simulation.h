// The RTL under Verilator. It is a module loaded at run time, so that the library builds without Verilator.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "fpga/transport.h"

namespace lockstep::detail::inline libaccel::fpga {

/// The behaviour of the simulated memory and host.
struct SimulationOptions {
  int latency = 32;   ///< cycles from a read's address to its first word, and from a write to its response
  double stalls = 0;  ///< the chance that the other end of an AXI channel holds back in a cycle
  std::uint32_t seed = 1;  ///< of the stalls, and of what the kernel's registers hold before their reset
};

/// The module's one export. Its name changes when Transport or SimulationOptions does.
extern "C" [[gnu::visibility("default")]] Transport* lockstep_fpga_simulate_v1(
    const SimulationOptions& options);

/// The path of the simulator module. Throws InputError if the module has not been built.
std::string find_simulator();
std::unique_ptr<Transport> simulate(const std::string& module, const SimulationOptions& options = {});

}  // namespace lockstep::detail::inline libaccel::fpga
