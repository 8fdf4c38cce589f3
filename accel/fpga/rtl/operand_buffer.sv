// Two tiles of an operand: one is loaded while the engine reads the other. The engine names words by their
// place in the operand, whatever its layout in memory.
module operand_buffer
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic              clk,
    input  logic              loading_tile,
    input  logic  [Lanes-1:0] load_mask,
    input  place_t            load_place,
    input  word_t [Lanes-1:0] load_data,
    input  logic              enable,
    input  layout_t           layout,
    input  place_t            place,
    input  logic              downwards,
    output word_t [Lanes-1:0] data
);
  index_t row, column;
  word_t [Lanes-1:0] words;

  assign row = layout.one_row ? '0 : place.row;
  assign column = layout.one_column ? '0 : place.column;
  assign data = layout.one_column ? {Lanes{words[0]}} : words;

  tile_buffer #(.Lanes(Lanes), .Tiles(2)) tiles (
      .clk,
      .write_mask(load_mask),
      .write_tile(loading_tile),
      .write_place(load_place),
      .write_data(load_data),
      .read_enable(enable),
      .read_tile(!loading_tile),
      .read_place(layout.transposed ? {column, row} : {row, column}),
      .read_downwards(downwards ^ layout.transposed),
      .read_data(words)
  );
endmodule
