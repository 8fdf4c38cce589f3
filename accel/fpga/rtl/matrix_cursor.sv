// The region of one matrix's current tile, as the tiler's loops turn.
module matrix_cursor
  import kernel_pkg::*;
(
    input  logic    clk,
    /* verilator lint_off UNUSEDSIGNAL */  // the spare bits
    input  matrix_t matrix,
    /* verilator lint_on UNUSEDSIGNAL */
    input  loop_e   row_loop,     // the loop that runs down the matrix
    input  loop_e   column_loop,  // and the one that runs across it
    input  count_t  extents[Loops],
    input  logic    restart,
    input  logic    advance,
    input  loop_e   turning,      // the loops inside it start again; known a cycle before `advance`
    output region_t region
);
  word_t  offsets[Loops];  // where each loop's current turn began
  word_t  step, next_offset;
  count_t rows, columns;
  layout_t layout;

  assign layout = matrix.layout;
  assign rows = layout.one_row ? 1 : extents[row_loop];
  assign columns = layout.one_column ? 1 : extents[column_loop];
  assign region = '{
          address: matrix.address + address_t'(offsets[OverK]),
          stride: matrix.stride,
          rows: layout.transposed ? columns : rows,
          columns: layout.transposed ? rows : columns
      };

  always_comb
    if (turning == OverRepeats0) step = matrix.repeat_strides[0];
    else if (turning == OverRepeats1) step = matrix.repeat_strides[1];
    else if (turning == row_loop && !layout.one_row) step = layout.transposed ? Tile : Tile * matrix.stride;
    else if (turning == column_loop && !layout.one_column) step = layout.transposed ? Tile * matrix.stride : Tile;
    else step = '0;

  always_ff @(posedge clk) begin
    next_offset <= offsets[turning] + step;
    for (int loop = 0; loop < Loops; loop++)
      if (restart) offsets[loop] <= '0;
      else if (advance && loop <= int'(turning)) offsets[loop] <= next_offset;
  end
endmodule
