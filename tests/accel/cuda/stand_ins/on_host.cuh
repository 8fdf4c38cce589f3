// What NVRTC has built in, for the host's compiler.

#define __global__
#define __grid_constant__
#define __shared__ static
#define __threadfence()
#define __cvta_global_to_generic(word) reinterpret_cast<void*>(word)
#define __launch_bounds__(threads, blocks)
#define __syncthreads stand_in_barrier
#define __float_as_uint(value) __builtin_bit_cast(unsigned, float{value})
#define __uint_as_float(bits) __builtin_bit_cast(float, static_cast<unsigned>(bits))

#pragma GCC visibility push(default)
extern "C" {
extern struct Coordinates {
  unsigned x;
} threadIdx, blockIdx;
void stand_in_barrier();
}
#pragma GCC visibility pop

/// Blocks run one after another.
inline unsigned atomicInc(unsigned* counter, unsigned highest) {
  const unsigned old = *counter;
  *counter = old >= highest ? 0 : old + 1;
  return old;
}

/// A barrier of the block stands for that of the warp. With two sets of cells, one barrier is enough.
template <class T>
T __shfl_sync(unsigned /*mask*/, T own, int lane) {
  static T cells[2][1024];
  static unsigned turns[1024];
  const unsigned turn = turns[threadIdx.x]++ % 2;
  cells[turn][threadIdx.x] = own;
  stand_in_barrier();
  return cells[turn][threadIdx.x / 32 * 32 + lane];
}

#define MATH(name)                                              \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
MATH(sqrt)
MATH(exp)
MATH(log)
MATH(log1p)
MATH(tanh)
MATH(erf)
MATH(sin)
MATH(cos)
MATH(floor)
MATH(rint)
inline float fmod(float a, float b) { return __builtin_fmodf(a, b); }
inline double fmod(double a, double b) { return __builtin_fmod(a, b); }

// From the linker.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];

/// As stand_in::Kernel.
struct AboutKernel {
  void (*entry)(const void*);
  int arity;
  const char *image_begin = __ehdr_start, *image_end = _end;
};
