#pragma once

#include <array>
#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "fpga/command.h"
#include "fpga/transport.h"

namespace lockstep::detail::inline libaccel::fpga {

/// What the kernel has counted, over all its runs.
struct Counters {
  std::uint64_t commands = 0, gemms = 0;
  std::uint64_t cycles = 0;
  std::uint64_t gemm_cycles = 0;    ///< from the fetch of each gemm until its last write is confirmed
  std::uint64_t gemm_products = 0;  ///< useful multiplications, without those on padding
  std::uint32_t array_size = 0;

  /// The share of the array's cells that did useful work, over gemm_cycles.
  double utilisation() const;
};

/// Manages a device's memory and command queue. The queue runs when the host needs its results.
///
/// Device pointers can be offset, but not dereferenced on the host. All methods are thread-safe. After a
/// failed run, every call but release() fails, so that no wrong value can be read.
class Driver {
 public:
  /// The memory that a command's a, b and c lie in.
  using Operands = std::array<const std::byte*, 3>;
  static constexpr std::size_t kQueueLength = 1024;

  Driver(std::string name, std::unique_ptr<Transport> transport);

  std::byte* allocate(std::size_t bytes);
  void release(std::byte* memory) noexcept;
  void upload(std::span<const std::byte> host, std::byte* device);
  void download(const std::byte* device, std::span<std::byte> host);

  /// Queues a command whose addresses are offsets from `operands`. A command with an empty result is dropped.
  void submit(Command command, const Operands& operands);
  Counters counters();

 private:
  struct Block {
    std::unique_ptr<Memory> memory;
    std::size_t bytes;
    bool released = false;  ///< but a command in the queue may still use it
  };
  struct Place {
    Memory& memory;
    std::size_t offset;
  };

  std::unique_ptr<Memory> new_memory(std::size_t bytes);
  /// Throws unless one block holds all the bytes.
  Place locate(const std::byte* pointer, std::size_t bytes) const;
  void finish();
  void run_queue();
  std::uint64_t read_wide(Register name);

  std::string name_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Memory> list_;
  std::vector<Command> queue_;
  std::map<std::uintptr_t, Block> blocks_;
  /// Device pointers start at an unmapped address, so host code that dereferences one crashes at once.
  std::uintptr_t next_pointer_ = std::uintptr_t{0x40f0} << 48;
  Counters counters_;
  std::exception_ptr failure_;
  std::mutex mutex_;
};

}  // namespace lockstep::detail::inline libaccel::fpga
