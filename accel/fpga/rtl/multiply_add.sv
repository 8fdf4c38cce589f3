// result = addend + x * y, rounded after each operation. `addend` is due MultiplyCycles after x and y, and
// the result comes AddCycles after that.
module multiply_add
  import fp32_pkg::*;
(
    input  logic   clk,
    input  logic   enable,
    input  float_t x,
    input  float_t y,
    input  float_t addend,
    output float_t result
);
  product_t   exact_product;
  float_t     product;
  terms_t     terms;
  sum_t       sum;
  unrounded_t normal_sum;

  always_ff @(posedge clk)
    if (enable) begin
      exact_product <= multiply(x, y);
      product <= round(normalize_product(exact_product));

      terms <= order(addend, product);
      sum <= add(terms);
      normal_sum <= normalize_sum(sum);
      result <= round(normal_sum);
    end
endmodule
