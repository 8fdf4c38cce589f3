// A weight-stationary array of Lanes x Lanes cells. Each cycle it takes a row of activations and a row of
// sums, and array_cycles(Lanes) later it gives
//
//   sums_out[c] = (sums_in[c] + activations[0] * w[0][c]) + activations[1] * w[1][c] + ...
//
// Activations move right and sums move down. `reload` comes with the first row for new weights, and moves
// with it. Column c of the weights must be on `weights` c cycles later, which is when that row reaches its
// cells. So the weights change without a pause, and without a second set of registers.
module systolic_array
  import fp32_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic               clk,
    input  logic               enable,
    input  logic               reload,
    input  float_t [Lanes-1:0] weights,
    input  float_t [Lanes-1:0] activations,
    input  float_t [Lanes-1:0] sums_in,
    output float_t [Lanes-1:0] sums_out
);
  float_t sums[Lanes+1][Lanes];  // above each cell, and below the last row

  for (genvar c = 0; c < Lanes; c++) begin : g_edges
    delay_line #(.Cycles(c + 1 + MultiplyCycles)) skew (.clk, .enable, .in(sums_in[c]), .out(sums[0][c]));
    delay_line #(.Cycles(Lanes - 1 - c)) deskew (.clk, .enable, .in(sums[Lanes][c]), .out(sums_out[c]));
  end

  for (genvar r = 0; r < Lanes; r++) begin : g_rows
    float_t offered_weight;
    float_t activation_into[Lanes+1];
    logic   reload_into    [Lanes+1];

    localparam int Cycles = r * AddCycles;  // until the sums reach this row
    delay_line #(.Cycles(Cycles)) skew_weight (.clk, .enable, .in(weights[r]), .out(offered_weight));
    delay_line #(.Cycles(Cycles)) skew_activation (.clk, .enable, .in(activations[r]), .out(activation_into[0]));
    delay_line #(.Cycles(Cycles), .Width(1)) skew_reload (.clk, .enable, .in(reload), .out(reload_into[0]));

    for (genvar c = 0; c < Lanes; c++) begin : g_cells
      float_t activation, weight;
      logic   reloaded;

      always_ff @(posedge clk)
        if (enable) begin
          activation <= activation_into[c];
          reloaded <= reload_into[c];
          if (reload_into[c]) weight <= offered_weight;
        end
      assign activation_into[c+1] = activation;
      assign reload_into[c+1] = reloaded;

      multiply_add arithmetic (.clk, .enable, .x(activation), .y(weight), .addend(sums[r][c]), .result(sums[r+1][c]));
    end
  end
endmodule
