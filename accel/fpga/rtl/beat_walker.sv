// Follows the data beats of a burst_walker's bursts, and tells where in the tile each belongs.
module beat_walker
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic             clk,
    input  logic             reset,
    input  logic             start,
    /* verilator lint_off UNUSEDSIGNAL */  // only the place within a page matters
    input  region_t          region,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic             advance,
    output logic             valid,
    output place_t           place,  // of lane 0, which wraps around if that lies before the row
    output logic [Lanes-1:0] mask,   // the lanes that are in the region
    output logic             ends_burst,
    output logic             ends_region
);
  typedef logic [$clog2(PageWords)-1:0] in_page_t;

  in_page_t row_start, stride, column, next_column;
  index_t   row, last_row;
  count_t   columns;
  logic     ends_row;

  function automatic in_page_t first_column(in_page_t address);
    return -(address % in_page_t'(Lanes));
  endfunction

  assign place = {row, index_t'(column)};
  assign next_column = column + in_page_t'(Lanes);
  assign ends_row = next_column >= in_page_t'(columns);
  assign ends_burst = ends_row || in_page_t'(row_start + next_column) == '0;
  assign ends_region = ends_row && row == last_row;

  for (genvar lane = 0; lane < Lanes; lane++) begin : g_mask
    assign mask[lane] = in_page_t'(column + in_page_t'(lane)) < in_page_t'(columns);
  end

  always_ff @(posedge clk) begin
    if (start) begin
      valid <= 1'b1;
      row <= '0;
      row_start <= in_page_t'(region.address);
      column <= first_column(in_page_t'(region.address));
      stride <= in_page_t'(region.stride);
      last_row <= index_t'(region.rows - 1'b1);
      columns <= region.columns;
    end else if (valid && advance && ends_row) begin
      valid <= !ends_region;
      row <= row + 1'b1;
      row_start <= row_start + stride;
      column <= first_column(row_start + stride);
    end else if (valid && advance) begin
      column <= next_column;
    end
    if (reset) valid <= 1'b0;
  end
endmodule
