// The element-wise operations, on Lanes words a cycle. The result comes VectorCycles later. `opcode` and
// `scalar` must not change in between.
module vector_unit
  import fp32_pkg::*;
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic               clk,
    input  logic               enable,
    input  opcode_e            opcode,
    input  float_t             scalar,
    input  float_t [Lanes-1:0] a,
    input  float_t [Lanes-1:0] b,
    input  float_t [Lanes-1:0] sums,
    output float_t [Lanes-1:0] result
);
  for (genvar lane = 0; lane < Lanes; lane++) begin : g_lanes
    // Every operation is x * y + z, but for Fill and Copy, which move the bits of x whatever they mean.
    float_t x, y, z, addend, computed, moved;
    logic   leaks;

    assign leaks = opcode == LeakyRelu ? is_positive(negated(a[lane])) : !is_positive(b[lane]);

    always_ff @(posedge clk)
      if (enable) begin
        x <= a[lane];
        y <= One;
        z <= MinusZero;
        case (opcode)
          Fill: x <= scalar;
          Add: z <= b[lane];
          Subtract: z <= negated(b[lane]);
          Multiply: y <= b[lane];
          Sum: begin
            x <= b[lane];
            z <= sums[lane];
          end
          LeakyRelu, LeakyReluGradient: begin
            if (leaks && scalar.exponent == '0) x <= '0;  // a plain ReLU stops infinities too
            else if (leaks) y <= scalar;
          end
          default: ;
        endcase
      end

    delay_line #(.Cycles(MultiplyCycles)) until_product (.clk, .enable, .in(z), .out(addend));
    multiply_add arithmetic (.clk, .enable, .x, .y, .addend, .result(computed));
    delay_line #(.Cycles(MultiplyCycles + AddCycles)) bypass (.clk, .enable, .in(x), .out(moved));

    assign result[lane] = opcode inside {Fill, Copy} ? moved : computed;
  end
endmodule
