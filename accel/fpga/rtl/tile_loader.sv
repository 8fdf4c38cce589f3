// Loads the operands of the tiler's job, and then offers the job to the engine. The engine takes a job only
// when it has finished the one before, so from then on the other tile of each buffer is free to load.
module tile_loader
  import kernel_pkg::*;
(
    input  logic    clk,
    input  logic    reset,
    input  logic    job_valid,
    input  opcode_e opcode,
    input  region_t a,
    input  region_t b,
    output logic    read_start,
    output region_t read_region,
    input  logic    read_done,
    output logic    loading_a,
    output logic    loading_b,
    output logic    loading_tile,
    output logic    loaded,
    input  logic    engine_idle
);
  typedef enum logic [1:0] {Waiting, LoadingA, LoadingB, Loaded} state_e;

  state_e state, next, after_a;

  assign after_a = reads_b(opcode) ? LoadingB : Loaded;

  always_comb begin
    next = state;
    unique case (state)
      Waiting:  if (job_valid) next = reads_a(opcode) ? LoadingA : after_a;
      LoadingA: if (read_done) next = after_a;
      LoadingB: if (read_done) next = Loaded;
      Loaded:   if (engine_idle) next = Waiting;
    endcase
  end

  assign loading_a = state == LoadingA;
  assign loading_b = state == LoadingB;
  assign loaded = state == Loaded;
  assign read_region = loading_a ? a : b;

  always_ff @(posedge clk) begin
    state <= reset ? Waiting : next;
    read_start <= !reset && next != state && next inside {LoadingA, LoadingB};
    loading_tile <= !reset && (loading_tile ^ (loaded && engine_idle));
  end
endmodule
