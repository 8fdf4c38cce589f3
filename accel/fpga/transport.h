// Access to the kernel, on a board or in the simulator. A transport does not interpret commands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace lockstep::detail::inline libaccel::fpga {

/// Offsets in rtl/control_registers.sv. Those from `list` and `cycles` on are 64 bits wide, low word first.
enum class Register : std::uint8_t {
  control = 0x00,
  global_interrupts = 0x04,
  interrupt_enable = 0x08,
  interrupt_status = 0x0c,
  list = 0x10,
  count = 0x1c,
  array_size = 0x40,
  faults = 0x44,
  completed = 0x48,
  cycles = 0x50,
  gemm_cycles = 0x58,
  gemm_products = 0x60,
};

constexpr std::uint32_t offset_of(Register name) { return static_cast<std::uint32_t>(name); }

/// The bits of Register::faults.
inline constexpr std::uint32_t kBusError = 1, kBadCommand = 2, kBadVersion = 4;

/// A block of the device's memory, which starts on a page. It must not outlive its transport.
class Memory {
 public:
  virtual ~Memory() = default;

  /// The block's address as the kernel sees it.
  virtual std::uint64_t address() const = 0;
  virtual void write(std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(std::size_t offset, std::span<std::byte> bytes) = 0;
};

/// A connection to one kernel. Only one thread at a time may use it.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Null if the device is out of memory.
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes) = 0;
  /// Starts the kernel on the first `count` commands in `list`, and waits until it is done.
  virtual void run(const Memory& list, std::uint32_t count) = 0;
  virtual std::uint32_t read_register(std::uint32_t offset) = 0;
};

}  // namespace lockstep::detail::inline libaccel::fpga
