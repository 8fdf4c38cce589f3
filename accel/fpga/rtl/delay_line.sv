// Delays a value by a number of enabled cycles, which may be zero.
module delay_line #(
    parameter int Width  = 32,
    parameter int Cycles = 1
) (
    /* verilator lint_off UNUSEDSIGNAL */  // by a line of no cycles
    input  logic             clk,
    input  logic             enable,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [Width-1:0] in,
    output logic [Width-1:0] out
);
  if (Cycles == 0) begin : g_wire
    assign out = in;
  end else begin : g_registers
    logic [Cycles-1:0][Width-1:0] stages;
    always_ff @(posedge clk) if (enable) stages <= (Cycles * Width)'({stages, in});
    assign out = stages[Cycles-1];
  end
endmodule
