// Copies, and the work on matrices that cuBLAS does not do.

template <class Unit>
void copy_rows(Long i, const Unit* from, Unit* to, Long width, Long from_stride, Long to_stride) {
  const Long row = i < width ? 0 : i / width, column = i - row * width;
  to[row * to_stride + column] = from[row * from_stride + column];
}

struct alignas(16) Bytes16 {
  Bits low, high;
};

/// A block takes a tile through shared memory, so that both its reads and its writes are consecutive.
template <int kSide, class From, class To>
void transpose_tile(unsigned block, const From* from, To* to, Long rows, Long columns) {
  // The spare column spreads a column over the banks.
  auto* const tile = shared_memory<To[kSide + 1], kSide>();
  const unsigned across = (columns + kSide - 1) / kSide;
  const Long top = Long{block / across} * kSide, left = Long{block % across} * kSide;
  const int x = threadIdx.x % kSide, first = threadIdx.x / kSide;
#pragma unroll
  for (int step = 0; step < kSide; step += kBlockThreads / kSide) {
    const int y = first + step;
    if (top + y < rows && left + x < columns) tile[y][x] = convert<To>(from[(top + y) * columns + left + x]);
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < kSide; step += kBlockThreads / kSide) {
    const int y = first + step;
    if (left + y < columns && top + x < rows) to[(left + y) * rows + top + x] = tile[x][y];
  }
}

/// One column of the inverse, by back substitution. Neighbouring threads read the same row of `u`.
template <class T>
void upper_inverse(Long column, const T* u, T* x, Long size) {
  for (Long row = size - 1; row >= 0; --row) {
    T rest = row == column ? 1 : 0;
    for (Long at = row + 1; at <= column; ++at) rest -= u[row * size + at] * x[at * size + column];
    x[row * size + column] = row <= column ? rest / u[row * size + row] : 0;
  }
}
