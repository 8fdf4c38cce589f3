// Fetches the commands of a list, and starts each when all the writes of the one before are confirmed. It
// stops at the first fault, and counts what it did.
module sequencer
  import kernel_pkg::*;
#(
    parameter int Lanes = 8
) (
    input  logic              clk,
    input  logic              reset,
    input  logic              start,
    input  address_t          list,  // a multiple of CommandWords
    input  word_t             count,
    output logic              idle,
    output logic              done,
    output report_t           report,

    output logic              fetch_start,
    output region_t           fetch_region,
    input  logic              beat_valid,
    input  word_t [Lanes-1:0] beat,
    input  logic              fetch_done,

    output logic              command_start,
    output command_t          command,
    input  logic              command_done,
    input  logic              bus_error,
    input  logic  [15:0]      products
);
  typedef enum logic [2:0] {Idle, Next, Fetch, Check, Launch, Execute} state_e;

  state_e      state;
  address_t    address;
  logic [47:0] command_cycles;  // since its fetch began
  logic        finished, well_formed;

  /* verilator lint_off UNUSEDSIGNAL */  // any scalar, address and strides will do
  header_t header;
  assign header = command.header;

  function automatic logic fits(matrix_t matrix, logic may_transpose, logic may_broadcast);
    return matrix.spare == '0 && matrix.byte_in_word == '0 && (may_transpose || !matrix.layout.transposed) &&
           (may_broadcast || !(matrix.layout.one_row || matrix.layout.one_column));
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  assign well_formed =
      header.opcode inside {[Gemm : LeakyReluGradient]} &&
      {header.spare_words, header.spare_flags, header.spare_opcode} == '0 &&
      header.m != 0 && header.n != 0 && header.k != 0 && header.repeats[0] != 0 && header.repeats[1] != 0 &&
      (reduces(header.opcode) || (header.k == 1 && !header.accumulate)) &&
      (header.opcode != Sum || header.m == 1) &&
      fits(command.a, 1'b1, header.opcode != Gemm) && fits(command.b, 1'b1, header.opcode != Gemm) &&
      fits(command.c, 1'b0, 1'b0);

  assign finished = report.completed == count || report.faults != '0;
  assign idle = state == Idle;
  assign done = state == Next && finished;
  assign fetch_start = state == Next && !finished;
  assign fetch_region = '{address: address, stride: '0, rows: 1, columns: count_t'(CommandWords)};
  assign command_start = state == Launch && report.faults == '0;

  always_ff @(posedge clk) begin
    command_cycles <= command_cycles + 1'b1;
    if (!idle) begin
      report.cycles <= report.cycles + 1'b1;
      report.gemm_products <= report.gemm_products + 64'(products);
      if (bus_error) report.faults.bus_error <= 1'b1;
    end

    unique case (state)
      Idle:
      if (start) begin
        report <= '0;
        address <= list;
        state <= Next;
      end

      Next: begin
        command_cycles <= 2;  // this one, and the one in which it is read
        state <= finished ? Idle : Fetch;
      end

      Fetch: begin
        if (beat_valid) command <= {beat, command[$bits(command_t)-1:$bits(beat)]};
        if (fetch_done) state <= Check;
      end

      Check: begin
        report.faults.bad_version <= header.version != Version;
        report.faults.bad_command <= !well_formed;
        state <= Launch;
      end

      Launch: state <= command_start ? Execute : Next;

      Execute:
      if (command_done) begin
        if (header.opcode == Gemm) report.gemm_cycles <= report.gemm_cycles + 64'(command_cycles);
        if (report.faults == '0) report.completed <= report.completed + 1'b1;
        address <= address + address_t'(CommandWords);
        state <= Next;
      end

      default: state <= Idle;
    endcase

    if (reset) begin
      state <= Idle;
      report <= '0;
    end
  end
endmodule
