#include "fpga/sim/axi_memory.h"

#include <algorithm>
#include <string>

#include "lockstep/error.h"

namespace lockstep::detail::inline libaccel::fpga {
namespace {

constexpr std::uint64_t kPage = 4096;
constexpr std::size_t kOutstanding = 32;  // bursts in each direction
constexpr std::uint8_t kIncrementing = 1, kOkay = 0, kDecodeError = 3;
/// Fills new memory with NaNs, so that a result that depends on unwritten memory shows it.
constexpr std::byte kUnwritten{0xff};

}  // namespace

void require_axi(bool holds, const char* rule) {
  if (!holds) throw Error(std::string("the simulated FPGA broke a rule of AXI: ") + rule);
}

AxiMemory::AxiMemory(std::size_t bus_bytes, const SimulationOptions& options)
    : bus_bytes_(bus_bytes),
      latency_(options.latency),
      random_(options.seed),
      stall_(options.stalls),
      waits_for_data_(options.stalls > 0 && options.seed % 2 == 0) {}

std::uint64_t AxiMemory::allocate(std::size_t bytes) {
  const std::uint64_t address = next_address_;
  blocks_.emplace(address, std::vector(bytes, kUnwritten));
  next_address_ += (bytes / kPage + 2) * kPage;
  return address;
}

std::byte* AxiMemory::find(std::uint64_t address, std::size_t bytes) {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return nullptr;
  auto& [start, block] = *std::prev(after);
  return address - start + bytes <= block.size() ? block.data() + (address - start) : nullptr;
}

bool AxiMemory::clock(const FromMaster& in) {
  check_stability(in);
  ++cycle_;
  const bool ar = in.ar.valid && out_.arready, aw = in.aw.valid && out_.awready,
             w = in.w.valid && out_.wready;
  const bool r = out_.rvalid && in.rready, b = out_.bvalid && in.bready;
  held_ = in;
  held_.ar.valid = in.ar.valid && !ar;
  held_.aw.valid = in.aw.valid && !aw;
  held_.w.valid = in.w.valid && !w;

  if (ar) reads_.push_back(accept(in.ar));
  if (aw) addressed_.push_back(accept(in.aw));
  if (w) beats_.push_back(in.w);
  pair_writes();
  if (r || !out_.rvalid) offer_read();
  if (b || !out_.bvalid) offer_response();

  const bool has_data = held_.w.valid || beats_.size() > paired_beats_;
  out_.arready = reads_.size() < kOutstanding && !stalls();
  out_.awready =
      addressed_.size() + written_.size() < kOutstanding && (has_data || !waits_for_data_) && !stalls();
  out_.wready = !stalls();
  return ar || aw || w || r || b;
}

bool AxiMemory::quiet() const {
  return reads_.empty() && addressed_.empty() && beats_.empty() && !out_.rvalid && !out_.bvalid &&
         !held_.ar.valid && !held_.aw.valid && !held_.w.valid;
}

void AxiMemory::check_stability(const FromMaster& in) const {
  require_axi(!held_.ar.valid || in.ar == held_.ar, "a read address must not change until it is taken");
  require_axi(!held_.aw.valid || in.aw == held_.aw, "a write address must not change until it is taken");
  require_axi(!held_.w.valid || in.w == held_.w, "write data must not change until it is taken");
}

AxiMemory::Transaction AxiMemory::accept(const Burst& burst) const {
  const std::size_t beats = std::size_t{burst.length} + 1;
  require_axi(burst.type == kIncrementing && std::size_t{1} << burst.size == bus_bytes_ &&
                  burst.address % bus_bytes_ == 0,
              "a Vitis kernel's bursts must be incrementing, aligned and as wide as the bus");
  require_axi(burst.address % kPage + beats * bus_bytes_ <= kPage, "a burst must not cross a 4 kB boundary");
  return {burst.address, beats, cycle_ + latency_};
}

void AxiMemory::pair_writes() {
  if (addressed_.empty() || beats_.size() - paired_beats_ < addressed_.front().beats) return;
  Transaction& write = written_.emplace_back(addressed_.front());
  addressed_.pop_front();
  write.due = cycle_ + latency_;
  for (std::size_t beat = 1; beat <= write.beats; ++beat)
    require_axi(beats_[paired_beats_++].last == (beat == write.beats),
                "WLAST must mark a burst's last beat alone");
}

void AxiMemory::offer_read() {
  out_.rvalid = !reads_.empty() && reads_.front().due <= cycle_ && !stalls();
  if (!out_.rvalid) return;
  Transaction& read = reads_.front();
  const std::byte* const data = find(read.address, bus_bytes_);
  if (data != nullptr) std::copy_n(data, bus_bytes_, out_.rdata.begin());
  out_.rresp = data != nullptr ? kOkay : kDecodeError;
  read.address += bus_bytes_;
  out_.rlast = --read.beats == 0;
  if (out_.rlast) reads_.pop_front();
}

void AxiMemory::offer_response() {
  out_.bvalid = !written_.empty() && written_.front().due <= cycle_ && !stalls();
  if (!out_.bvalid) return;
  const Transaction write = written_.front();
  written_.pop_front();
  std::byte* const data = find(write.address, write.beats * bus_bytes_);
  out_.bresp = data != nullptr ? kOkay : kDecodeError;
  for (std::size_t index = 0; index < write.beats; ++index, --paired_beats_, beats_.pop_front()) {
    const WriteBeat& beat = beats_.front();
    for (std::size_t lane = 0; data != nullptr && lane < bus_bytes_; ++lane) {
      if ((beat.strobes >> lane & 1) != 0) data[index * bus_bytes_ + lane] = beat.data[lane];
    }
  }
}

}  // namespace lockstep::detail::inline libaccel::fpga
