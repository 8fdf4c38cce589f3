// The command format, which accel/fpga/command.h mirrors, and what the kernel's modules say to each other.
// Addresses, strides and sizes count 32-bit words.
package kernel_pkg;
  import fp32_pkg::*;

  localparam logic [15:0] Version = 1;
  localparam int CommandWords = 32;
  localparam int PageWords = 1024;  // no AXI burst may cross a 4 kB boundary
  localparam int Tile = 64;         // matrices are worked on in squares of this side
  localparam int ReadCycles = 2;    // of a tile_buffer

  typedef logic [61:0] address_t;
  typedef logic [31:0] word_t;
  typedef logic [$clog2(Tile)-1:0] index_t;
  typedef logic [$clog2(Tile):0] count_t;  // 1 to Tile

  typedef enum logic [3:0] {
    Gemm = 1,
    Sum,
    Fill,
    Copy,
    Add,
    Subtract,
    Multiply,
    LeakyRelu,
    LeakyReluGradient
  } opcode_e;

  typedef struct packed {logic one_column, one_row, transposed;} layout_t;

  // In these two, the field at the lowest address comes last. Spare bits must be zero.
  typedef struct packed {
    logic [28:0] spare;
    layout_t     layout;
    word_t [1:0] repeat_strides;
    word_t       stride;
    address_t    address;
    logic [1:0]  byte_in_word;
  } matrix_t;

  typedef struct packed {
    word_t [6:0] spare_words;
    word_t [1:0] repeats;
    word_t       k, n, m;
    float_t      scalar;
    logic [6:0]  spare_flags;
    logic        accumulate;
    logic [3:0]  spare_opcode;
    opcode_e     opcode;
    logic [15:0] version;
  } header_t;

  typedef struct packed {
    matrix_t c, b, a;
    header_t header;
  } command_t;

  // The loops over a command's tiles, innermost first.
  localparam int Loops = 5;
  typedef enum logic [2:0] {OverK, OverN, OverM, OverRepeats0, OverRepeats1} loop_e;

  // At most a tile, as it lies in memory.
  typedef struct packed {
    address_t address;
    word_t    stride;
    count_t   rows, columns;
  } region_t;

  typedef struct packed {index_t row, column;} place_t;

  // The arithmetic on one pair of tiles.
  typedef struct packed {
    opcode_e opcode;
    float_t  scalar;
    count_t  m, n, k;
    layout_t a_layout, b_layout;
    logic    from_zero;  // rather than from the sums that the job before left
    logic    completes;  // the result then goes to `c`
    region_t c;
  } job_t;

  typedef struct packed {logic bad_version, bad_command, bus_error;} faults_t;

  // What the last run did.
  typedef struct packed {
    faults_t     faults;
    word_t       completed;
    logic [63:0] cycles, gemm_cycles, gemm_products;
  } report_t;

  function automatic logic reduces(opcode_e opcode);
    return opcode inside {Gemm, Sum};
  endfunction

  function automatic logic reads_a(opcode_e opcode);
    return !(opcode inside {Fill, Sum});
  endfunction

  function automatic logic reads_b(opcode_e opcode);
    return !(opcode inside {Fill, Copy, LeakyRelu});
  endfunction

  function automatic int array_cycles(int lanes);
    return MultiplyCycles + lanes * (AddCycles + 1);
  endfunction

  localparam int VectorCycles = 1 + MultiplyCycles + AddCycles;

endpackage
