// The AXI4-Lite registers. The first four are those of Vitis's ap_ctrl_hs protocol, then come the kernel's two
// arguments, and then the report of the last run. accel/fpga/transport.h has the same offsets.
module control_registers
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic        clk,
    input  logic        reset,
    output logic        start,  // stays high until `done`
    output address_t    list,
    output word_t       count,
    input  logic        idle,
    input  logic        done,
    input  report_t     report,
    output logic        irq,

    input  logic        awvalid,
    output logic        awready,
    input  logic [11:0] awaddr,
    input  logic        wvalid,
    output logic        wready,
    input  word_t       wdata,
    input  logic [3:0]  wstrb,
    output logic        bvalid,
    input  logic        bready,
    input  logic        arvalid,
    output logic        arready,
    input  logic [11:0] araddr,
    output logic        rvalid,
    input  logic        rready,
    output word_t       rdata
);
  typedef enum logic [11:0] {
    Control          = 12'h00,
    GlobalInterrupts = 12'h04,
    InterruptEnable  = 12'h08,
    InterruptStatus  = 12'h0c,
    ListLow          = 12'h10,
    ListHigh         = 12'h14,
    Count            = 12'h1c,
    ArraySize        = 12'h40,
    Faults           = 12'h44,
    Completed        = 12'h48,
    CyclesLow        = 12'h50,
    CyclesHigh       = 12'h54,
    GemmCyclesLow    = 12'h58,
    GemmCyclesHigh   = 12'h5c,
    GemmProductsLow  = 12'h60,
    GemmProductsHigh = 12'h64
  } register_e;

  logic        has_address, writing, reading;
  logic [11:0] write_address;
  logic        finished;  // ap_done and ap_ready, which are one event here; a read clears it
  logic        interrupts_on;
  logic [1:0]  interrupt_enable, interrupt_status;
  word_t       list_low, list_high;

  function automatic word_t written(word_t old);
    for (int lane = 0; lane < 4; lane++) if (wstrb[lane]) old[8*lane+:8] = wdata[8*lane+:8];
    return old;
  endfunction

  assign awready = !has_address && !bvalid;
  assign wready = has_address;
  assign arready = !rvalid;
  assign writing = wvalid && wready;
  assign reading = arvalid && arready;
  assign list = {list_high, list_low[31:7], 5'b0};
  assign irq = interrupts_on && interrupt_status != '0;

  always_ff @(posedge clk) begin
    if (awvalid && awready) {has_address, write_address} <= {1'b1, awaddr};
    if (writing) {has_address, bvalid} <= 2'b01;
    if (bvalid && bready) bvalid <= 1'b0;
    if (reading) rvalid <= 1'b1;
    if (rvalid && rready) rvalid <= 1'b0;

    if (writing)
      case (write_address)
        Control: if (wstrb[0] && wdata[0]) start <= 1'b1;
        GlobalInterrupts: if (wstrb[0]) interrupts_on <= wdata[0];
        InterruptEnable: if (wstrb[0]) interrupt_enable <= wdata[1:0];
        InterruptStatus: if (wstrb[0]) interrupt_status <= interrupt_status ^ wdata[1:0];
        ListLow: list_low <= written(list_low);
        ListHigh: list_high <= written(list_high);
        Count: count <= written(count);
        default: ;
      endcase

    if (reading)
      case (araddr)
        Control: begin
          rdata <= 32'({finished, idle, finished, start});
          finished <= 1'b0;
        end
        GlobalInterrupts: rdata <= 32'(interrupts_on);
        InterruptEnable: rdata <= 32'(interrupt_enable);
        InterruptStatus: rdata <= 32'(interrupt_status);
        ListLow: rdata <= list_low;
        ListHigh: rdata <= list_high;
        Count: rdata <= count;
        ArraySize: rdata <= Lanes;
        Faults: rdata <= 32'(report.faults);
        Completed: rdata <= report.completed;
        CyclesLow: rdata <= report.cycles[31:0];
        CyclesHigh: rdata <= report.cycles[63:32];
        GemmCyclesLow: rdata <= report.gemm_cycles[31:0];
        GemmCyclesHigh: rdata <= report.gemm_cycles[63:32];
        GemmProductsLow: rdata <= report.gemm_products[31:0];
        GemmProductsHigh: rdata <= report.gemm_products[63:32];
        default: rdata <= '0;
      endcase

    if (done) begin
      start <= 1'b0;
      finished <= 1'b1;
      interrupt_status <= interrupt_status | interrupt_enable;
    end

    if (reset) begin
      {has_address, bvalid, rvalid, start, finished} <= '0;
      {interrupts_on, interrupt_enable, interrupt_status} <= '0;
      {list_low, list_high, count} <= '0;
    end
  end
endmodule
