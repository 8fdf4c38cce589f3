// Writes a tile to a region over AXI4. Addresses and data go out independently, so neither waits for the other.
module axi_writer
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic               clk,
    input  logic               reset,
    input  logic               start,
    input  region_t            region,
    output logic               ready,  // for another tile
    output logic               idle,   // and memory has confirmed every write
    output logic               fault,
    // To the tile's buffer, whose data is the bus's
    output logic               read_enable,
    output place_t             read_place,

    output logic               awvalid,
    input  logic               awready,
    output logic [63:0]        awaddr,
    output logic [7:0]         awlen,
    output logic               wvalid,
    input  logic               wready,
    output logic [4*Lanes-1:0] wstrb,
    output logic               wlast,
    input  logic               bvalid,
    input  logic [1:0]         bresp
);
  logic burst_valid, beat_valid, ends_burst, unused_ends_region;
  logic [Lanes-1:0] next_mask, mask;
  logic [ReadCycles-1:0] being_read;
  logic [7:0] unconfirmed;

  assign awvalid = burst_valid && unconfirmed != '1;
  assign wvalid = being_read[ReadCycles-1];
  assign ready = !burst_valid && !beat_valid && being_read == '0;
  assign idle = ready && unconfirmed == '0;
  assign read_enable = !ready && (!wvalid || wready);
  assign fault = bvalid && bresp != '0;

  burst_walker #(.Lanes(Lanes)) bursts (
      .clk, .reset, .start, .region, .valid(burst_valid), .ready(awvalid && awready), .address(awaddr), .length(awlen)
  );
  beat_walker #(.Lanes(Lanes)) beats (
      .clk, .reset, .start, .region,
      .advance(read_enable), .valid(beat_valid), .place(read_place), .mask(next_mask), .ends_burst,
      .ends_region(unused_ends_region)
  );
  delay_line #(.Width(Lanes + 1), .Cycles(ReadCycles)) beside_data (
      .clk, .enable(read_enable), .in({next_mask, ends_burst}), .out({mask, wlast})
  );

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_strobes
    assign wstrb[4*lane+:4] = {4{mask[lane]}};
  end

  always_ff @(posedge clk)
    if (reset) begin
      being_read <= '0;
      unconfirmed <= '0;
    end else begin
      if (read_enable) being_read <= ReadCycles'({being_read, beat_valid});
      unconfirmed <= unconfirmed + 8'(awvalid && awready) - 8'(bvalid);
    end
endmodule
