// The whole accelerator, with the ports of a Vitis RTL kernel. Three stages work on successive tiles at once:
//
//   sequencer -> tiler -> tile_loader -> operand_buffers -> tile_engine -> result_buffer -> axi_writer
//                         (axi_reader)                      (array, vector unit)
module accelerator #(
    parameter int Lanes = 8  // the side of the array, and the words of the memory bus: 2, 4, 8 or 16
) (
    input  logic                ap_clk,
    input  logic                ap_rst_n,
    /* verilator lint_off SYMRSVDWORD */  // Vitis wants this name
    output logic                interrupt,
    /* verilator lint_on SYMRSVDWORD */

    output logic                m_axi_gmem_awvalid,
    input  logic                m_axi_gmem_awready,
    output logic [63:0]         m_axi_gmem_awaddr,
    output logic [7:0]          m_axi_gmem_awlen,
    output logic [2:0]          m_axi_gmem_awsize,
    output logic [1:0]          m_axi_gmem_awburst,
    output logic                m_axi_gmem_wvalid,
    input  logic                m_axi_gmem_wready,
    output logic [32*Lanes-1:0] m_axi_gmem_wdata,
    output logic [4*Lanes-1:0]  m_axi_gmem_wstrb,
    output logic                m_axi_gmem_wlast,
    input  logic                m_axi_gmem_bvalid,
    output logic                m_axi_gmem_bready,
    input  logic [1:0]          m_axi_gmem_bresp,
    output logic                m_axi_gmem_arvalid,
    input  logic                m_axi_gmem_arready,
    output logic [63:0]         m_axi_gmem_araddr,
    output logic [7:0]          m_axi_gmem_arlen,
    output logic [2:0]          m_axi_gmem_arsize,
    output logic [1:0]          m_axi_gmem_arburst,
    input  logic                m_axi_gmem_rvalid,
    output logic                m_axi_gmem_rready,
    input  logic [32*Lanes-1:0] m_axi_gmem_rdata,
    input  logic [1:0]          m_axi_gmem_rresp,
    input  logic                m_axi_gmem_rlast,

    input  logic                s_axi_control_awvalid,
    output logic                s_axi_control_awready,
    input  logic [11:0]         s_axi_control_awaddr,
    input  logic                s_axi_control_wvalid,
    output logic                s_axi_control_wready,
    input  logic [31:0]         s_axi_control_wdata,
    input  logic [3:0]          s_axi_control_wstrb,
    output logic                s_axi_control_bvalid,
    input  logic                s_axi_control_bready,
    output logic [1:0]          s_axi_control_bresp,
    input  logic                s_axi_control_arvalid,
    output logic                s_axi_control_arready,
    input  logic [11:0]         s_axi_control_araddr,
    output logic                s_axi_control_rvalid,
    input  logic                s_axi_control_rready,
    output logic [31:0]         s_axi_control_rdata,
    output logic [1:0]          s_axi_control_rresp
);
  import kernel_pkg::*;

  if (!(Lanes inside {2, 4, 8, 16})) begin : g_refuse
    $error("Lanes must be 2, 4, 8 or 16");
  end

  logic clk, reset;
  assign clk = ap_clk;
  always_ff @(posedge clk) reset <= !ap_rst_n;

  // Whole-width incrementing bursts, whose responses are always welcome
  assign {m_axi_gmem_awsize, m_axi_gmem_arsize} = {2{3'($clog2(4 * Lanes))}};
  assign {m_axi_gmem_awburst, m_axi_gmem_arburst} = {2{2'b01}};
  assign {m_axi_gmem_bready, m_axi_gmem_rready} = '1;
  assign {s_axi_control_bresp, s_axi_control_rresp} = '0;

  logic start, idle, done;
  address_t list;
  word_t count;
  report_t report;

  logic fetch_start, load_start, read_done, read_fault;
  region_t fetch_region, load_region;
  logic [Lanes-1:0] read_mask;
  place_t read_place;
  word_t [Lanes-1:0] read_data;

  logic command_start, tiler_idle, job_valid;
  command_t command;
  job_t job;
  region_t a_region, b_region;

  logic loading_a, loading_b, loading_tile, loaded;

  logic engine_idle, reading, b_downwards, result_valid;
  logic [15:0] products;
  layout_t a_layout, b_layout;
  place_t a_place, b_place, sums_place, result_place;
  word_t [Lanes-1:0] a, b, sums, result;

  logic store_start, store_ready, store_enable, writer_idle, write_fault;
  region_t store_region;
  place_t store_place;

  control_registers #(.Lanes(Lanes)) registers (
      .clk, .reset, .start, .list, .count, .idle, .done, .report, .irq(interrupt),
      .awvalid(s_axi_control_awvalid), .awready(s_axi_control_awready), .awaddr(s_axi_control_awaddr),
      .wvalid(s_axi_control_wvalid), .wready(s_axi_control_wready),
      .wdata(s_axi_control_wdata), .wstrb(s_axi_control_wstrb),
      .bvalid(s_axi_control_bvalid), .bready(s_axi_control_bready),
      .arvalid(s_axi_control_arvalid), .arready(s_axi_control_arready), .araddr(s_axi_control_araddr),
      .rvalid(s_axi_control_rvalid), .rready(s_axi_control_rready), .rdata(s_axi_control_rdata)
  );

  sequencer #(.Lanes(Lanes)) sequencer (
      .clk, .reset, .start, .list, .count, .idle, .done, .report,
      .fetch_start, .fetch_region, .beat_valid(read_mask != '0), .beat(read_data), .fetch_done(read_done),
      .command_start, .command, .command_done(tiler_idle && engine_idle && writer_idle),
      .bus_error(read_fault || write_fault), .products
  );

  tiler tiler (
      .clk, .reset, .start(command_start), .command, .idle(tiler_idle),
      .valid(job_valid), .ready(loaded && engine_idle), .job, .a(a_region), .b(b_region)
  );

  tile_loader loader (
      .clk, .reset, .job_valid, .opcode(job.opcode), .a(a_region), .b(b_region),
      .read_start(load_start), .read_region(load_region), .read_done,
      .loading_a, .loading_b, .loading_tile, .loaded, .engine_idle
  );

  // A command is fetched only while nothing is loaded.
  axi_reader #(.Lanes(Lanes)) reader (
      .clk, .reset, .start(fetch_start || load_start), .region(load_start ? load_region : fetch_region),
      .mask(read_mask), .place(read_place), .data(read_data), .done(read_done), .fault(read_fault),
      .arvalid(m_axi_gmem_arvalid), .arready(m_axi_gmem_arready),
      .araddr(m_axi_gmem_araddr), .arlen(m_axi_gmem_arlen),
      .rvalid(m_axi_gmem_rvalid), .rdata(m_axi_gmem_rdata), .rresp(m_axi_gmem_rresp), .rlast(m_axi_gmem_rlast)
  );

  operand_buffer #(.Lanes(Lanes)) a_buffer (
      .clk, .loading_tile, .load_mask(loading_a ? read_mask : '0), .load_place(read_place), .load_data(read_data),
      .enable(reading), .layout(a_layout), .place(a_place), .downwards(1'b0), .data(a)
  );
  operand_buffer #(.Lanes(Lanes)) b_buffer (
      .clk, .loading_tile, .load_mask(loading_b ? read_mask : '0), .load_place(read_place), .load_data(read_data),
      .enable(reading), .layout(b_layout), .place(b_place), .downwards(b_downwards), .data(b)
  );

  tile_engine #(.Lanes(Lanes)) engine (
      .clk, .reset, .job_valid(loaded), .next_job(job), .idle(engine_idle), .products,
      .reading, .a_layout, .a_place, .a, .b_layout, .b_place, .b_downwards, .b, .sums_place, .sums,
      .result_valid, .result_place, .result, .store_start, .store_region, .store_ready
  );

  result_buffer #(.Lanes(Lanes)) c_buffer (
      .clk, .reset, .swap(store_start), .sums_enable(reading), .sums_place, .sums,
      .result_valid, .result_place, .result, .store_enable, .store_place, .store_data(m_axi_gmem_wdata)
  );

  axi_writer #(.Lanes(Lanes)) writer (
      .clk, .reset, .start(store_start), .region(store_region), .ready(store_ready), .idle(writer_idle),
      .fault(write_fault), .read_enable(store_enable), .read_place(store_place),
      .awvalid(m_axi_gmem_awvalid), .awready(m_axi_gmem_awready),
      .awaddr(m_axi_gmem_awaddr), .awlen(m_axi_gmem_awlen),
      .wvalid(m_axi_gmem_wvalid), .wready(m_axi_gmem_wready), .wstrb(m_axi_gmem_wstrb), .wlast(m_axi_gmem_wlast),
      .bvalid(m_axi_gmem_bvalid), .bresp(m_axi_gmem_bresp)
  );
endmodule
