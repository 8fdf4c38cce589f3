// Arithmetic on denormal numbers can be many times slower, and decaying optimizer state is full of them.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lockstep::detail::inline libaccel::cpu {

#ifdef __x86_64__
inline constexpr std::uint64_t kFlushToZero = 0x8040;  // results and operands
inline std::uint64_t float_mode() { return _mm_getcsr(); }
inline void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
inline constexpr std::uint64_t kFlushToZero = std::uint64_t{1} << 24;
inline std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
inline constexpr std::uint64_t kFlushToZero = 0;
inline std::uint64_t float_mode() { return 0; }
inline void set_float_mode(std::uint64_t /*mode*/) {}
#endif

inline thread_local std::uint64_t saved_flush_bits = 0;

inline void flush_denormals() {
  saved_flush_bits = float_mode() & kFlushToZero;
  set_float_mode(float_mode() | kFlushToZero);
}

inline void restore_denormals() { set_float_mode((float_mode() & ~kFlushToZero) | saved_flush_bits); }

}  // namespace lockstep::detail::inline libaccel::cpu
