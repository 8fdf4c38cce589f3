#include "fpga/simulation.h"

#include "lockstep/detail/modules.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::fpga {

std::string find_simulator() {
  if (const auto file = find_module("lockstep_fpga_sim")) return *file;
  reject(
      "the FPGA simulator, lib/lockstep/lockstep_fpga_sim.so, is missing; scripts/build makes it, with "
      "Verilator");
}

std::unique_ptr<Transport> simulate(const std::string& module, const SimulationOptions& options) {
  auto* const make =
      SharedLibrary(module).function<decltype(lockstep_fpga_simulate_v1)>("lockstep_fpga_simulate_v1");
  if (make == nullptr) reject(module, " is not the FPGA simulator of this version of Lockstep");
  return std::unique_ptr<Transport>(make(options));
}

}  // namespace lockstep::detail::inline libaccel::fpga
