// Block RAM for Tiles tiles. Word (row, column) is in bank (row + column) % Lanes, so any Lanes neighbours in
// a row or in a column are in different banks, and move in one cycle. That is all it takes to transpose a
// tile, and to load and store rows that do not start where a bus word does.
module tile_buffer
  import kernel_pkg::*;
#(
    parameter int Lanes = 8,
    parameter int Tiles = 2  // 1 or 2
) (
    input  logic              clk,
    // Along a row
    input  logic  [Lanes-1:0] write_mask,
    input  logic              write_tile,
    input  place_t            write_place,
    input  word_t [Lanes-1:0] write_data,
    // The data comes ReadCycles enabled cycles later
    input  logic              read_enable,
    input  logic              read_tile,
    input  place_t            read_place,
    input  logic              read_downwards,
    output word_t [Lanes-1:0] read_data
);
  localparam int Depth = Tiles * Tile * Tile / Lanes;
  typedef logic [$clog2(Lanes)-1:0] lane_t;
  typedef logic [$clog2(Depth)-1:0] slot_t;

  function automatic lane_t bank_of(place_t place);
    return lane_t'(place.row + place.column);
  endfunction

  // Where, in its bank, the word is that lies `steps` from `place`.
  function automatic slot_t slot_of(logic tile, place_t place, logic downwards, lane_t steps);
    if (downwards) place.row += index_t'(steps);
    else place.column += index_t'(steps);
    return slot_t'({tile, place} >> $clog2(Lanes));
  endfunction

  word_t [Lanes-1:0] fetched;
  lane_t first_bank;

  for (genvar bank = 0; bank < Lanes; bank++) begin : g_banks
    word_t words[Depth];
    word_t word;
    lane_t write_lane, read_lane;

    assign fetched[bank] = word;
    assign write_lane = lane_t'(bank) - bank_of(write_place);
    assign read_lane = lane_t'(bank) - bank_of(read_place);

    always_ff @(posedge clk) begin
      if (write_mask[write_lane])
        words[slot_of(write_tile, write_place, 1'b0, write_lane)] <= write_data[write_lane];
      if (read_enable) word <= words[slot_of(read_tile, read_place, read_downwards, read_lane)];
    end
  end

  always_ff @(posedge clk)
    if (read_enable) begin
      first_bank <= bank_of(read_place);
      for (int lane = 0; lane < Lanes; lane++) read_data[lane] <= fetched[lane_t'(first_bank+lane_t'(lane))];
    end
endmodule
