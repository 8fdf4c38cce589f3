// Two tiles of the result: the engine sums into one while the other is stored. `swap` exchanges them.
module result_buffer
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic              clk,
    input  logic              reset,
    input  logic              swap,
    input  logic              sums_enable,
    input  place_t            sums_place,
    output word_t [Lanes-1:0] sums,
    input  logic              result_valid,
    input  place_t            result_place,
    input  word_t [Lanes-1:0] result,
    input  logic              store_enable,
    input  place_t            store_place,
    output word_t [Lanes-1:0] store_data
);
  logic summing_tile;
  word_t [Lanes-1:0] data[2];

  always_ff @(posedge clk) summing_tile <= !reset && (summing_tile ^ swap);

  for (genvar tile = 0; tile < 2; tile++) begin : g_tiles
    logic summing;
    assign summing = summing_tile == 1'(tile);

    tile_buffer #(.Lanes(Lanes), .Tiles(1)) buffer (
        .clk,
        .write_mask({Lanes{summing && result_valid}}),
        .write_tile(1'b0),
        .write_place(result_place),
        .write_data(result),
        .read_enable(summing ? sums_enable : store_enable),
        .read_tile(1'b0),
        .read_place(summing ? sums_place : store_place),
        .read_downwards(1'b0),
        .read_data(data[tile])
    );
  end

  assign sums = data[summing_tile];
  assign store_data = data[!summing_tile];
endmodule
