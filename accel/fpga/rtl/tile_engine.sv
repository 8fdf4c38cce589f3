// Runs a job: streams its tiles through the array or the vector unit, into the result buffer.
//
//   for k, in steps of Lanes on the array and else of 1      a sweep
//     for n, in steps of Lanes                               a pass, for which the array keeps its weights
//       for m                                                a cycle
//
// Each sweep adds to the sums of the one before, so every result is summed in the order of k, whatever Lanes is.
module tile_engine
  import fp32_pkg::*;
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic               clk,
    input  logic               reset,
    input  logic               job_valid,
    input  job_t               next_job,
    output logic               idle,
    output logic [15:0]        products,  // the cells that were given useful work in a recent cycle
    // Reads of the three buffers
    output logic               reading,
    output layout_t            a_layout,
    output place_t             a_place,
    input  float_t [Lanes-1:0] a,
    output layout_t            b_layout,
    output place_t             b_place,
    output logic               b_downwards,
    input  float_t [Lanes-1:0] b,
    output place_t             sums_place,
    input  float_t [Lanes-1:0] sums,
    // Results
    output logic               result_valid,
    output place_t             result_place,
    output float_t [Lanes-1:0] result,
    output logic               store_start,
    output region_t            store_region,
    input  logic               store_ready
);
  localparam int ArrayCycles = array_cycles(Lanes);
  localparam count_t Width = count_t'(Lanes);

  typedef enum logic [2:0] {Idle, Sweep, Settle, Drain, Offer} state_e;

  // What is known of a row when its read starts, and needed when its data comes.
  typedef struct packed {
    logic             from_zero, reload;
    logic [Lanes-1:0] in_depth;
    place_t           place;
  } row_t;

  state_e     state;
  job_t       job;
  logic       gemm, array_on, vector_on;
  count_t     m, n, k, k_step, pass_rows;
  logic [7:0] settling;    // cycles until a sum that was last asked for can be read again
  logic [7:0] round_trip;  // from reading a sum to when the new one can be read
  logic       issuing, ends_pass, ends_sweep, ends_job;

  assign gemm = job.opcode == Gemm;
  assign k_step = gemm ? Width : 1;
  assign round_trip = 8'(ReadCycles + (gemm ? ArrayCycles : VectorCycles) + 1);
  assign issuing = state == Sweep && m < job.m;
  assign ends_pass = m + 1'b1 == pass_rows;
  assign ends_sweep = ends_pass && n + Width >= job.n;
  assign ends_job = ends_sweep && k + k_step >= job.k;

  assign idle = state == Idle;
  assign store_start = state == Offer && store_ready;
  assign store_region = job.c;

  always_ff @(posedge clk) begin
    if (settling != '0) settling <= settling - 1'b1;
    unique case (state)
      Idle:
      if (job_valid) begin
        job <= next_job;
        {m, n, k} <= '0;
        // New weights take Lanes cycles to enter, however few rows there are.
        pass_rows <= next_job.opcode == Gemm && next_job.m < Width ? Width : next_job.m;
        array_on <= next_job.opcode == Gemm;
        vector_on <= next_job.opcode != Gemm;
        state <= Sweep;
      end

      Sweep: begin
        m <= ends_pass ? '0 : m + 1'b1;
        if (ends_pass) n <= ends_sweep ? '0 : n + Width;
        if (ends_sweep) k <= k + k_step;
        // All sweeps are alike, so if the first row's sums are back in time, every row's are.
        if (ends_job || (m == '0 && n == '0)) settling <= round_trip - (ends_job ? 8'd1 : 8'd2);
        if (ends_job) state <= Drain;
        else if (ends_sweep && (settling != '0 || (m == '0 && n == '0))) state <= Settle;
      end

      Settle: if (settling == '0) state <= Sweep;

      Drain:
      if (settling == '0) begin
        {array_on, vector_on} <= '0;
        state <= job.completes ? Offer : Idle;
      end

      Offer: if (store_ready) state <= Idle;

      default: state <= Idle;
    endcase
    if (reset) begin
      state <= Idle;
      {array_on, vector_on} <= '0;
    end
  end

  assign reading = array_on || vector_on;
  assign a_layout = job.a_layout;
  assign a_place = {index_t'(m), index_t'(gemm ? k : n)};
  assign b_layout = job.b_layout;
  assign b_place = {index_t'(reduces(job.opcode) ? k : m), index_t'(gemm ? n + m : n)};
  assign b_downwards = gemm;
  assign sums_place = {index_t'(m), index_t'(n)};

  row_t asked, arrived;
  logic [4:0] depth, breadth;  // the part of the array that this pass uses

  assign depth = 5'(job.k - k < Width ? job.k - k : Width);
  assign breadth = 5'(job.n - n < Width ? job.n - n : Width);
  assign asked = '{from_zero: job.from_zero && k == '0, reload: issuing && m == '0,
                   in_depth: ~({Lanes{1'b1}} << depth), place: sums_place};

  delay_line #(.Width($bits(row_t)), .Cycles(ReadCycles)) beside_reads (
      .clk, .enable(1'b1), .in(asked), .out(arrived)
  );

  // Lanes beyond the depth hold stale words. They get a product of minus zero, which changes no sum.
  float_t [Lanes-1:0] activations, weights, sums_in, array_result, vector_result;
  for (genvar lane = 0; lane < Lanes; lane++) begin : g_ragged
    assign activations[lane] = arrived.in_depth[lane] ? a[lane] : '0;
    assign weights[lane] = arrived.in_depth[lane] ? b[lane] : MinusZero;
  end
  assign sums_in = arrived.from_zero ? '0 : sums;

  systolic_array #(.Lanes(Lanes)) array (
      .clk, .enable(array_on), .reload(arrived.reload), .weights, .activations, .sums_in, .sums_out(array_result)
  );
  vector_unit #(.Lanes(Lanes)) vector (
      .clk, .enable(vector_on), .opcode(job.opcode), .scalar(job.scalar), .a, .b, .sums(sums_in),
      .result(vector_result)
  );

  logic [ReadCycles+ArrayCycles-1:0] in_array;
  logic [ReadCycles+VectorCycles-1:0] in_vector;
  logic [4:0] used_rows, used_columns;
  place_t array_place, vector_place;

  always_ff @(posedge clk) begin
    in_array <= reset ? '0 : $bits(in_array)'({in_array, issuing && gemm});
    in_vector <= reset ? '0 : $bits(in_vector)'({in_vector, issuing && !gemm});
    used_rows <= issuing && gemm ? depth : '0;
    used_columns <= breadth;
    products <= 16'(used_rows) * 16'(used_columns);
  end

  delay_line #(.Width($bits(place_t)), .Cycles(ArrayCycles)) beside_array (
      .clk, .enable(array_on), .in(arrived.place), .out(array_place)
  );
  delay_line #(.Width($bits(place_t)), .Cycles(VectorCycles)) beside_vector (
      .clk, .enable(vector_on), .in(arrived.place), .out(vector_place)
  );

  assign result_valid = in_array[$high(in_array)] || in_vector[$high(in_vector)];
  assign result_place = gemm ? array_place : vector_place;
  assign result = gemm ? array_result : vector_result;
endmodule
