// The verilated kernel between a memory and a host that speaks ap_ctrl_hs, as XRT does.

#include <Vkernel.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "fpga/sim/axi_memory.h"
#include "lockstep/error.h"

namespace lockstep::detail::inline libaccel::fpga {
namespace {

constexpr std::uint32_t kStart = 1, kDone = 2, kIdle = 4;  // of Register::control
constexpr int kResetCycles = 16;
/// Far more cycles than the longest job takes.
constexpr int kTimeoutCycles = 1'000'000;

class SimulatedMemory final : public Memory {
 public:
  SimulatedMemory(AxiMemory& memory, std::size_t bytes) : memory_(memory), address_(memory.allocate(bytes)) {}
  SimulatedMemory(const SimulatedMemory&) = delete;
  SimulatedMemory& operator=(const SimulatedMemory&) = delete;
  ~SimulatedMemory() override { memory_.release(address_); }

  std::uint64_t address() const override { return address_; }
  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, at(offset, bytes.size()));
  }
  void read(std::size_t offset, std::span<std::byte> bytes) override {
    std::copy_n(at(offset, bytes.size()), bytes.size(), bytes.begin());
  }

 private:
  std::byte* at(std::size_t offset, std::size_t bytes) const {
    std::byte* const data = memory_.find(address_ + offset, bytes);
    if (data == nullptr) throw Error("a copy runs past the end of a block of the simulated FPGA's memory");
    return data;
  }

  AxiMemory& memory_;
  std::uint64_t address_;
};

/// Registers and RAMs start with random bits, so that a missing reset shows.
struct Context : VerilatedContext {
  explicit Context(std::uint32_t seed) {
    threads(1);
    randReset(2);
    randSeed(static_cast<int>(seed % 1'000'000) + 1);
  }
};

class Simulator final : public Transport {
 public:
  explicit Simulator(const SimulationOptions& options) : context_(options.seed), memory_(kBusBytes, options) {
    top_.s_axi_control_awvalid = top_.s_axi_control_wvalid = top_.s_axi_control_arvalid = 0;
    top_.s_axi_control_bready = top_.s_axi_control_rready = 0;
    top_.ap_rst_n = 0;
    drive_memory_port();
    for (int cycle = 0; cycle < kResetCycles; ++cycle) toggle_clock();
    require_axi((top_.m_axi_gmem_arvalid | top_.m_axi_gmem_awvalid | top_.m_axi_gmem_wvalid |
                 top_.s_axi_control_rvalid | top_.s_axi_control_bvalid) == 0,
                "nothing may be valid during a reset");
    top_.ap_rst_n = 1;
    for (int cycle = 0; cycle < kResetCycles; ++cycle) tick();
    write_register(offset_of(Register::interrupt_enable), 1);
    write_register(offset_of(Register::global_interrupts), 1);
  }
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator() override { Verilated::threadContextp(&context_); }

  std::unique_ptr<Memory> allocate(std::size_t bytes) override {
    try {
      return std::make_unique<SimulatedMemory>(memory_, bytes);
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  void run(const Memory& list, std::uint32_t count) override {
    const std::uint32_t control = offset_of(Register::control);
    require_handshake(read_register(control) == kIdle && top_.__SYM__interrupt == 0);
    write_register(offset_of(Register::list), static_cast<std::uint32_t>(list.address()));
    write_register(offset_of(Register::list) + 4, static_cast<std::uint32_t>(list.address() >> 32));
    write_register(offset_of(Register::count), count);
    write_register(control, kStart);
    while (top_.__SYM__interrupt == 0) tick();
    require_axi(memory_.quiet(), "every transaction must end before the kernel is done");
    require_handshake((read_register(control) & (kStart | kDone | kIdle)) == (kDone | kIdle));
    write_register(offset_of(Register::interrupt_status), 1);
  }

  std::uint32_t read_register(std::uint32_t offset) override {
    enter();
    require_axi(top_.s_axi_control_rvalid == 0, "read data must follow its address");
    top_.s_axi_control_araddr = offset;
    for (bool sent = false; !sent; tick())
      sent = offer(top_.s_axi_control_arvalid, top_.s_axi_control_arready);
    top_.s_axi_control_arvalid = 0;
    return receive(top_.s_axi_control_rvalid, top_.s_axi_control_rready, top_.s_axi_control_rdata);
  }

 private:
  static constexpr std::size_t kBusBytes = sizeof(std::declval<Vkernel>().m_axi_gmem_rdata);

  static void require_handshake(bool holds) {
    if (!holds) throw Error("the simulated FPGA broke the ap_ctrl_hs protocol");
  }

  /// Any thread may call, and Verilator keeps the current context by thread.
  void enter() {
    Verilated::threadContextp(&context_);
    silent_cycles_ = 0;
  }

  void write_register(std::uint32_t offset, std::uint32_t value) {
    enter();
    top_.s_axi_control_awaddr = offset;
    top_.s_axi_control_wdata = value;
    top_.s_axi_control_wstrb = 0xf;
    for (bool address_sent = false, data_sent = false; !address_sent || !data_sent;) {
      require_axi(top_.s_axi_control_bvalid == 0, "a write's response must follow its address and data");
      address_sent = address_sent || offer(top_.s_axi_control_awvalid, top_.s_axi_control_awready);
      data_sent = data_sent || offer(top_.s_axi_control_wvalid, top_.s_axi_control_wready);
      tick();
      if (address_sent) top_.s_axi_control_awvalid = 0;
      if (data_sent) top_.s_axi_control_wvalid = 0;
    }
    require_axi(receive(top_.s_axi_control_bvalid, top_.s_axi_control_bready, top_.s_axi_control_bresp) == 0,
                "a write to a register must succeed");
  }

  /// Raises `valid` unless the host stalls. Returns whether the next edge transfers.
  bool offer(CData& valid, CData ready) {
    if (!memory_.stalls()) valid = 1;
    return valid != 0 && ready != 0;
  }

  template <class Payload>
  Payload receive(const CData& valid, CData& ready, const Payload& payload) {
    while (valid == 0) tick();
    const Payload offered = payload;
    while (memory_.stalls()) {
      tick();
      require_axi(valid != 0 && payload == offered, "a response must not change until it is taken");
    }
    ready = 1;
    tick();
    ready = 0;
    return offered;
  }

  /// The kernel's outputs depend on its registers alone, so they can be read before the inputs settle.
  void tick() {
    AxiMemory::FromMaster in{
        .ar = {top_.m_axi_gmem_arvalid != 0, top_.m_axi_gmem_araddr, top_.m_axi_gmem_arlen,
               top_.m_axi_gmem_arsize, top_.m_axi_gmem_arburst},
        .aw = {top_.m_axi_gmem_awvalid != 0, top_.m_axi_gmem_awaddr, top_.m_axi_gmem_awlen,
               top_.m_axi_gmem_awsize, top_.m_axi_gmem_awburst},
        .w = {top_.m_axi_gmem_wvalid != 0, top_.m_axi_gmem_wlast != 0, top_.m_axi_gmem_wstrb},
        .rready = top_.m_axi_gmem_rready != 0,
        .bready = top_.m_axi_gmem_bready != 0};
    std::memcpy(in.w.data.data(), &top_.m_axi_gmem_wdata, kBusBytes);
    toggle_clock();
    silent_cycles_ = memory_.clock(in) ? 0 : silent_cycles_ + 1;
    if (silent_cycles_ > kTimeoutCycles) throw Error("the simulated FPGA hangs");
    drive_memory_port();
  }

  void toggle_clock() {
    for (const CData level : {0, 1}) {
      top_.ap_clk = level;
      top_.eval();
    }
  }

  void drive_memory_port() {
    const AxiMemory::ToMaster& out = memory_.outputs();
    top_.m_axi_gmem_arready = static_cast<CData>(out.arready);
    top_.m_axi_gmem_awready = static_cast<CData>(out.awready);
    top_.m_axi_gmem_wready = static_cast<CData>(out.wready);
    top_.m_axi_gmem_rvalid = static_cast<CData>(out.rvalid);
    top_.m_axi_gmem_rlast = static_cast<CData>(out.rlast);
    top_.m_axi_gmem_bvalid = static_cast<CData>(out.bvalid);
    top_.m_axi_gmem_rresp = out.rresp;
    top_.m_axi_gmem_bresp = out.bresp;
    std::memcpy(static_cast<void*>(&top_.m_axi_gmem_rdata), out.rdata.data(), kBusBytes);
  }

  Context context_;
  Vkernel top_{&context_};
  AxiMemory memory_;
  int silent_cycles_ = 0;
};

}  // namespace

Transport* lockstep_fpga_simulate_v1(const SimulationOptions& options) { return new Simulator(options); }

}  // namespace lockstep::detail::inline libaccel::fpga
