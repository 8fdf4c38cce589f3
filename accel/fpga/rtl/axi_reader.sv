// Reads a region over AXI4. It asks for all the bursts without waiting for data, and never refuses a beat.
module axi_reader
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic              clk,
    input  logic              reset,
    input  logic              start,  // not before the last region is done
    input  region_t           region,
    output logic  [Lanes-1:0] mask,   // zero between beats
    output place_t            place,
    output word_t [Lanes-1:0] data,
    output logic              done,   // with the last beat
    output logic              fault,

    output logic              arvalid,
    input  logic              arready,
    output logic  [63:0]      araddr,
    output logic  [7:0]       arlen,
    input  logic              rvalid,
    input  word_t [Lanes-1:0] rdata,
    input  logic  [1:0]       rresp,
    input  logic              rlast
);
  logic expected, ends_burst, ends_region;
  logic [Lanes-1:0] next_mask;
  place_t next_place;

  burst_walker #(.Lanes(Lanes)) bursts (
      .clk, .reset, .start, .region, .valid(arvalid), .ready(arready), .address(araddr), .length(arlen)
  );
  beat_walker #(.Lanes(Lanes)) beats (
      .clk, .reset, .start, .region,
      .advance(rvalid), .valid(expected), .place(next_place), .mask(next_mask), .ends_burst, .ends_region
  );

  always_ff @(posedge clk) begin
    mask <= rvalid ? next_mask : '0;
    place <= next_place;
    data <= rdata;
    done <= rvalid && ends_region;
    fault <= rvalid && (rresp != '0 || !expected || rlast != ends_burst);
  end
endmodule
