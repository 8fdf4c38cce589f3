// Cuts a command into jobs of one tile each. The command must not change until the tiler is idle.
module tiler
  import kernel_pkg::*;
(
    input  logic     clk,
    input  logic     reset,
    input  logic     start,
    /* verilator lint_off UNUSEDSIGNAL */  // the version and the spare bits
    input  command_t command,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic     idle,
    output logic     valid,
    input  logic     ready,
    output job_t     job,
    output region_t  a,
    output region_t  b
);
  typedef enum logic [1:0] {Idle, Measure, Describe, Offer} state_e;

  state_e  state;
  word_t   totals[Loops], remaining[Loops];
  count_t  extents[Loops];     // what the current turn of each loop covers
  logic [Loops-1:0] goes_on;   // the loops that have another turn
  loop_e   turning;            // the innermost of those
  logic    first_of_result;    // no job has worked on this tile of c yet
  logic    preloads, advance, reducing;
  region_t a_tile, b_tile, c_tile;

  function automatic word_t turn_size(int loop);
    return loop <= int'(OverM) ? Tile : 1;
  endfunction

  assign totals = '{command.header.k, command.header.n, command.header.m,
                    command.header.repeats[0], command.header.repeats[1]};
  assign reducing = reduces(command.header.opcode);
  assign preloads = first_of_result && command.header.accumulate;  // by a job that copies c to the sums
  assign idle = state == Idle;
  assign valid = state == Offer;
  assign advance = valid && ready && !preloads;

  matrix_cursor a_cursor (
      .clk, .matrix(command.a), .row_loop(OverM), .column_loop(reducing ? OverK : OverN),
      .extents, .restart(start), .advance, .turning, .region(a_tile)
  );
  matrix_cursor b_cursor (
      .clk, .matrix(command.b), .row_loop(reducing ? OverK : OverM), .column_loop(OverN),
      .extents, .restart(start), .advance, .turning, .region(b_tile)
  );
  matrix_cursor c_cursor (
      .clk, .matrix(command.c), .row_loop(OverM), .column_loop(OverN),
      .extents, .restart(start), .advance, .turning, .region(c_tile)
  );

  always_ff @(posedge clk) begin
    unique case (state)
      Idle:
      if (start) begin
        remaining <= totals;
        first_of_result <= 1'b1;
        state <= Measure;
      end

      Measure: begin
        turning <= OverK;
        for (int loop = Loops - 1; loop >= 0; loop--) begin
          goes_on[loop] <= remaining[loop] > turn_size(loop);
          extents[loop] <= count_t'(remaining[loop] > turn_size(loop) ? turn_size(loop) : remaining[loop]);
          if (remaining[loop] > turn_size(loop)) turning <= loop_e'(loop);
        end
        state <= Describe;
      end

      Describe: begin
        job <= '{
            opcode: preloads ? Copy : command.header.opcode,
            scalar: command.header.scalar,
            m: extents[OverM],
            n: extents[OverN],
            k: preloads ? 1 : extents[OverK],
            a_layout: preloads ? '0 : command.a.layout,
            b_layout: command.b.layout,
            from_zero: first_of_result,
            completes: !preloads && !goes_on[OverK],
            c: c_tile
        };
        a <= preloads ? c_tile : a_tile;
        b <= b_tile;
        state <= Offer;
      end

      Offer:
      if (ready) begin
        first_of_result <= job.completes;
        state <= preloads || goes_on != '0 ? Measure : Idle;
        for (int loop = 0; loop < Loops; loop++)
          if (advance && loop < int'(turning)) remaining[loop] <= totals[loop];
          else if (advance && loop == int'(turning)) remaining[loop] <= remaining[loop] - turn_size(loop);
      end
    endcase
    if (reset) state <= Idle;
  end
endmodule
