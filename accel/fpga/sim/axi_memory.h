#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <random>
#include <span>
#include <vector>

#include "fpga/simulation.h"

namespace lockstep::detail::inline libaccel::fpga {

/// Throws Error, naming the rule, unless it `holds`.
void require_axi(bool holds, const char* rule);

/// The simulated board's memory: an AXI4 slave that throws if its master breaks a rule of the protocol.
///
/// The slave is as awkward as AXI4 allows. A write is visible only after its response, and every channel can
/// stall at random. An address outside any block gets an error response.
class AxiMemory {
 public:
  using BusWord = std::array<std::byte, 64>;

  struct Burst {
    bool valid = false;
    std::uint64_t address = 0;
    std::uint8_t length = 0, size = 0, type = 0;  ///< as on the wires
    bool operator==(const Burst&) const = default;
  };
  struct WriteBeat {
    bool valid = false, last = false;
    std::uint64_t strobes = 0;
    BusWord data{};
    bool operator==(const WriteBeat&) const = default;
  };
  struct FromMaster {
    Burst ar, aw;
    WriteBeat w;
    bool rready = false, bready = false;
  };
  struct ToMaster {
    bool arready = false, awready = false, wready = false;
    bool rvalid = false, rlast = false, bvalid = false;
    std::uint8_t rresp = 0, bresp = 0;
    BusWord rdata{};
  };

  AxiMemory(std::size_t bus_bytes, const SimulationOptions& options);

  std::uint64_t allocate(std::size_t bytes);
  void release(std::uint64_t address) { blocks_.erase(address); }
  /// Null unless one block holds all the bytes.
  std::byte* find(std::uint64_t address, std::size_t bytes);

  const ToMaster& outputs() const { return out_; }
  /// A rising edge of the clock. Returns whether anything was transferred.
  bool clock(const FromMaster& in);
  /// Whether no transaction is under way.
  bool quiet() const;
  bool stalls() { return stall_.p() > 0 && stall_(random_); }

 private:
  struct Transaction {
    std::uint64_t address;
    std::size_t beats;
    std::uint64_t due = 0;
  };

  void check_stability(const FromMaster& in) const;
  Transaction accept(const Burst& burst) const;
  void pair_writes();
  void offer_read();
  void offer_response();

  std::size_t bus_bytes_;
  std::uint64_t latency_;
  std::mt19937 random_;
  std::bernoulli_distribution stall_;
  bool waits_for_data_;  ///< whether a write's address is accepted only after its data, as AXI4 allows

  std::map<std::uint64_t, std::vector<std::byte>> blocks_;
  /// Addresses start just below a carry into the upper word, to test the kernel's address arithmetic.
  std::uint64_t next_address_ = 0x40'fffd'c000;

  std::uint64_t cycle_ = 0;
  FromMaster held_;  ///< what was valid and not taken at the last edge
  ToMaster out_;
  std::deque<Transaction> reads_, addressed_, written_;
  std::deque<WriteBeat> beats_;  ///< of `written_`, and then those that are not yet paired with an address
  std::size_t paired_beats_ = 0;
};

}  // namespace lockstep::detail::inline libaccel::fpga
