// The queue, and what the kernel and the driver do about faults.

#include "fpga/driver.h"

#include <thread>

#include "accel/fpga/fails.h"
#include "fpga/simulation.h"

namespace lockstep::test {
namespace {

using namespace detail::fpga;

class FpgaDriver : public testing::Test {
 protected:
  std::byte* new_number(float value) {
    std::byte* const memory = driver_.allocate(sizeof(value));
    driver_.upload(std::as_bytes(std::span(&value, 1)), memory);
    return memory;
  }

  float number_at(const std::byte* memory) {
    float value = 0;
    driver_.download(memory, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  Driver driver_{"fpga:sim", simulate(SMALL_SIMULATOR, {.latency = 1})};
};

TEST_F(FpgaDriver, ThreadsShareAQueueThatOverflows) {
  const std::byte* const one = new_number(1);
  const std::array totals = {new_number(0), new_number(0)};
  const auto count_up = [&](const std::byte* total) {
    for (std::size_t turn = 0; turn < Driver::kQueueLength; ++turn)
      driver_.submit({.opcode = Opcode::add}, {total, one, total});
  };
  std::thread other(count_up, totals[0]);
  count_up(totals[1]);
  other.join();
  for (const std::byte* total : totals) EXPECT_EQ(number_at(total), Driver::kQueueLength);
}

TEST_F(FpgaDriver, QueuedCommandsSeeMemoryAsItWas) {
  std::byte* const released = new_number(3);
  std::byte* const overwritten = new_number(5);
  const std::byte* const product = new_number(0);
  driver_.submit({.opcode = Opcode::multiply}, {released, overwritten, product});
  driver_.release(released);
  driver_.upload(std::array<std::byte, 4>{}, overwritten);
  EXPECT_EQ(number_at(product), 15);
}

TEST_F(FpgaDriver, ACommandMustStayWithinItsTensors) {
  std::byte* const x = new_number(1);
  EXPECT_TRUE(
      fails([&] { driver_.submit({.opcode = Opcode::fill, .n = 2}, {x, x, x}); }, "not in its memory"));
  EXPECT_EQ(number_at(x), 1);
  driver_.release(x);
  EXPECT_TRUE(fails([&] { number_at(x); }, "not in its memory"));
}

TEST_F(FpgaDriver, NothingCanBeReadAfterAFault) {
  const std::byte* const x = new_number(1);
  driver_.submit({.opcode = Opcode::fill}, {x, x, x});
  driver_.submit({.version = kCommandVersion + 1, .opcode = Opcode::fill}, {x, x, x});
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_TRUE(fails([&] { number_at(x); },
                      "fpga:sim stopped at command 2 of 2: it was built from another version"));
}

TEST(FpgaKernel, StopsAtAFaultAndCanRunAgain) {
  const std::unique_ptr<Transport> kernel = simulate(SMALL_SIMULATOR, {.stalls = 0.3});
  const std::unique_ptr<Memory> list = kernel->allocate(3 * sizeof(Command));
  const std::unique_ptr<Memory> data = kernel->allocate(64);
  const Matrix x{data->address()};
  const Command good{.opcode = Opcode::add, .a = x, .b = x, .c = x};
  const auto expect_faults = [&](std::uint32_t faults, const std::function<void(Command&)>& spoil) {
    std::array commands = {good, good, good};
    spoil(commands[1]);
    list->write(0, std::as_bytes(std::span(commands)));
    kernel->run(*list, commands.size());
    EXPECT_EQ(kernel->read_register(offset_of(Register::faults)), faults);
    EXPECT_EQ(kernel->read_register(offset_of(Register::completed)), faults == 0 ? 3U : 1U);
  };
  expect_faults(kBusError, [](Command& command) { command.b.address = 0; });
  expect_faults(kBusError, [](Command& command) { command.c.address = 0; });
  expect_faults(kBadCommand, [](Command& command) { command.opcode = Opcode::none; });
  expect_faults(kBadCommand, [](Command& command) { command.n = 0; });
  expect_faults(kBadCommand, [](Command& command) { command.k = 2; });
  expect_faults(kBadCommand, [](Command& command) { command.spare.back() = 1; });
  expect_faults(kBadCommand, [](Command& command) { command.a.address += 2; });
  expect_faults(kBadCommand, [](Command& command) { command.c.layout = kTransposed; });
  expect_faults(0, [](Command&) {});
}

}  // namespace
}  // namespace lockstep::test
