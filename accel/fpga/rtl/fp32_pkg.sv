// IEEE 754 single precision, one function for each pipeline stage. Results are rounded to nearest, ties to
// even. Subnormal inputs and results become zeros of the same sign, and every NaN result is the same one.
//
// The no_inline_task comments give the simulator one copy of each function, rather than one per cell.
package fp32_pkg;

  localparam int MultiplyCycles = 2;
  localparam int AddCycles = 4;

  typedef struct packed {
    logic        sign;
    logic [7:0]  exponent;
    logic [22:0] fraction;
  } float_t;

  localparam float_t One = 32'h3f80_0000;
  localparam float_t QuietNan = 32'h7fc0_0000;
  localparam float_t MinusZero = 32'h8000_0000;  // adding it changes nothing, not even a zero's sign

  typedef enum logic [1:0] {Finite, Zero, Infinite, Nan} kind_e;

  // What a result has besides its digits. The sign counts unless it is a NaN, the exponent if it is finite.
  typedef struct packed {
    kind_e             kind;
    logic              sign;
    logic signed [9:0] exponent;
  } scale_t;

  typedef struct packed {
    scale_t      scale;
    logic [47:0] digits;  // two of them before the point
  } product_t;

  typedef struct packed {
    kind_e       kind;
    logic        sign, subtract;
    logic [7:0]  exponent;
    logic [4:0]  distance;  // between the exponents, or 31 if it is more
    logic [22:0] larger;    // without its leading one
    logic [23:0] smaller;
  } terms_t;

  typedef struct packed {
    scale_t      scale;
    logic [27:0] digits;  // two of them before the point; the last is sticky
  } sum_t;

  typedef struct packed {
    scale_t      scale;
    logic [22:0] fraction;
    logic        guard, sticky;
  } unrounded_t;

  function automatic kind_e kind_of(logic [7:0] exponent, logic [22:0] fraction);
    if (exponent == '0) return Zero;
    if (exponent != '1) return Finite;
    return fraction == '0 ? Infinite : Nan;
  endfunction

  function automatic logic is_positive(float_t x);
    return !x.sign && kind_of(x.exponent, x.fraction) inside {Finite, Infinite};
  endfunction

  function automatic float_t negated(float_t x);
    return {!x.sign, x.exponent, x.fraction};
  endfunction

  function automatic product_t multiply(float_t x, float_t y);
    /*verilator no_inline_task*/
    product_t product;
    kind_e x_kind = kind_of(x.exponent, x.fraction);
    kind_e y_kind = kind_of(y.exponent, y.fraction);
    logic zero = x_kind == Zero || y_kind == Zero;
    logic infinite = x_kind == Infinite || y_kind == Infinite;
    logic nan = x_kind == Nan || y_kind == Nan || (zero && infinite);
    product.scale.kind = nan ? Nan : infinite ? Infinite : zero ? Zero : Finite;
    product.scale.sign = x.sign ^ y.sign;
    product.scale.exponent = 10'(x.exponent) + 10'(y.exponent) - 10'd127;
    product.digits = 48'({1'b1, x.fraction}) * 48'({1'b1, y.fraction});
    return product;
  endfunction

  function automatic unrounded_t normalize_product(product_t product);
    /*verilator no_inline_task*/
    scale_t scale = product.scale;
    logic [46:0] digits = product.digits[47] ? product.digits[46:0] : {product.digits[45:0], 1'b0};
    scale.exponent += 10'(product.digits[47]);
    return {scale, digits[46:23], digits[22:0] != '0};
  endfunction

  function automatic terms_t order(float_t x, float_t y);
    /*verilator no_inline_task*/
    terms_t terms;
    logic swap = x[30:0] < y[30:0];
    float_t larger = swap ? y : x;
    float_t smaller = swap ? x : y;
    logic [7:0] distance = larger.exponent - smaller.exponent;
    terms.subtract = x.sign != y.sign;
    terms.kind = smaller.exponent == '1 && terms.subtract ? Nan : kind_of(larger.exponent, larger.fraction);
    terms.sign = larger.sign && (larger.exponent != '0 || smaller.sign);
    terms.exponent = larger.exponent;
    terms.distance = distance > 31 ? '1 : distance[4:0];
    terms.larger = larger.fraction;
    terms.smaller = smaller.exponent == '0 ? '0 : {1'b1, smaller.fraction};
    return terms;
  endfunction

  function automatic sum_t add(terms_t terms);
    /*verilator no_inline_task*/
    logic [56:0] shifted = {terms.smaller, 33'b0} >> terms.distance;
    logic [27:0] larger = {2'b01, terms.larger, 3'b0};
    logic [27:0] smaller = {1'b0, shifted[56:31], shifted[30:0] != '0};
    logic [27:0] digits = larger + (smaller ^ {28{terms.subtract}}) + 28'(terms.subtract);
    return {terms.kind, terms.sign, 10'(terms.exponent), digits};
  endfunction

  function automatic unrounded_t normalize_sum(sum_t sum);
    /*verilator no_inline_task*/
    scale_t scale = sum.scale;
    logic [27:0] digits = sum.digits;
    logic [4:0] zeros = '0;
    for (int power = 4; power >= 0; power--) begin
      zeros[power] = digits >> (28 - 2 ** power) == '0;
      if (zeros[power]) digits <<= 2 ** power;
    end
    scale.exponent += 10'd1 - 10'(zeros);
    if (scale.kind == Finite && sum.digits == '0) {scale.kind, scale.sign} = {Zero, 1'b0};
    return {scale, digits[26:3], digits[2:0] != '0};
  endfunction

  function automatic float_t round(unrounded_t x);
    /*verilator no_inline_task*/
    logic up = x.guard && (x.sticky || x.fraction[0]);
    logic [32:0] rounded = {x.scale.exponent, x.fraction} + 33'(up);  // a carry runs into the exponent
    logic signed [9:0] exponent = rounded[32:23];
    logic finite = x.scale.kind == Finite;
    if (x.scale.kind == Nan) return QuietNan;
    if (x.scale.kind == Infinite || (finite && exponent >= 255)) return {x.scale.sign, 8'hff, 23'b0};
    if (!finite || exponent <= 0) return {x.scale.sign, 31'b0};
    return {x.scale.sign, rounded[30:0]};
  endfunction

endpackage
