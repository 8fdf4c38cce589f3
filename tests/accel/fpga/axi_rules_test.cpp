// The simulated memory must catch a master that breaks the protocol, or the RTL's tests would prove less.

#include "accel/fpga/fails.h"
#include "fpga/sim/axi_memory.h"

namespace lockstep::test {
namespace {

using detail::fpga::AxiMemory;
using Cycles = std::vector<AxiMemory::FromMaster>;

constexpr AxiMemory::Burst kTwoBeats = {.valid = true, .address = 4032, .length = 1, .size = 5, .type = 1};
constexpr AxiMemory::WriteBeat kBeat = {.valid = true}, kLastBeat = {.valid = true, .last = true};

/// Nothing is ready in the first cycle, and everything from then on.
void drive(const Cycles& cycles) {
  AxiMemory memory(32, {});
  for (const AxiMemory::FromMaster& cycle : cycles) memory.clock(cycle);
}

TEST(FpgaAxiRules, AProperMasterPasses) {
  EXPECT_NO_THROW(drive(
      {{.ar = kTwoBeats, .w = kBeat}, {.ar = kTwoBeats, .w = kBeat}, {.aw = kTwoBeats, .w = kLastBeat}}));
}

TEST(FpgaAxiRules, EachBreachIsNamed) {
  const auto changed = [](const auto& change) {
    AxiMemory::Burst burst = kTwoBeats;
    change(burst);
    return burst;
  };
  const std::vector<std::pair<Cycles, const char*>> breaches = {
      {{{.ar = kTwoBeats}, {}}, "a read address must not change"},
      {{{.aw = kTwoBeats}, {.aw = changed([](auto& burst) { burst.length = 0; })}},
       "a write address must not change"},
      {{{.w = kBeat}, {.w = kLastBeat}}, "write data must not change"},
      {{{}, {.ar = changed([](auto& burst) { burst.length = 2; })}}, "4 kB"},
      {{{}, {.aw = changed([](auto& burst) { burst.address = 4; })}}, "aligned"},
      {{{}, {.aw = kTwoBeats, .w = kLastBeat}, {.w = kLastBeat}}, "WLAST"},
      {{{}, {.aw = kTwoBeats, .w = kBeat}, {.w = kBeat}}, "WLAST"},
  };
  for (const auto& breach : breaches) EXPECT_TRUE(fails([&] { drive(breach.first); }, breach.second));
}

}  // namespace
}  // namespace lockstep::test
