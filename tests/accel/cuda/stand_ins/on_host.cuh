// What NVRTC has built in, for the host's compiler.

#define __global__
#define __shared__ static
#define __launch_bounds__(threads)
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
  void (*entry)(const unsigned long long*);
  int arity;
  const char *image_begin = __ehdr_start, *image_end = _end;
};
