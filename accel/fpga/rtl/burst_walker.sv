// Drives an AXI address channel with the bursts that cover a region: one for each row, or two if the row
// crosses a page boundary.
module burst_walker
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic        clk,
    input  logic        reset,
    input  logic        start,
    input  region_t     region,
    output logic        valid,
    input  logic        ready,
    output logic [63:0] address,
    output logic [7:0]  length
);
  localparam int LaneBits = $clog2(Lanes);
  localparam int PageBits = $clog2(PageWords);

  region_t  rest;  // this row and those after it
  address_t word;
  count_t   words_left, words;
  logic [PageBits:0] words_in_page;

  assign words_in_page = (PageBits + 1)'(PageWords) - (PageBits + 1)'(word[PageBits-1:0]);
  assign words = words_in_page < (PageBits + 1)'(words_left) ? count_t'(words_in_page) : words_left;
  assign address = {word[61:LaneBits], {(LaneBits + 2){1'b0}}};
  assign length = (8'(word[LaneBits-1:0]) + 8'(words) - 8'd1) >> LaneBits;

  always_ff @(posedge clk) begin
    if (start) begin
      valid <= 1'b1;
      word <= region.address;
      words_left <= region.columns;
      rest <= region;
    end else if (valid && ready && words != words_left) begin
      word <= {word[61:PageBits] + 1'b1, PageBits'(0)};
      words_left <= words_left - words;
    end else if (valid && ready) begin
      valid <= rest.rows != 1;
      word <= rest.address + address_t'(rest.stride);
      words_left <= rest.columns;
      rest.address <= rest.address + address_t'(rest.stride);
      rest.rows <= rest.rows - 1'b1;
    end
    if (reset) valid <= 1'b0;
  end
endmodule
