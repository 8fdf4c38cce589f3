// Include this before Highway in each file that is compiled for several instruction sets.
#pragma once

#include <hwy/base.h>

#if HWY_MAJOR == 1 && HWY_MINOR < 3  // which lacks these
#define HWY_AVX10_2 0
#define HWY_REGISTERS (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32)
#endif

// The first two groups of targets are no faster for float32 than those that remain. The last group's vectors
// have no compile-time size, so they cannot be kept in arrays; Arm processors use plain NEON instead.
#define HWY_DISABLED_TARGETS                                                           \
  ((HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2) | \
   (HWY_NEON | HWY_NEON_BF16) | (HWY_ALL_SVE | HWY_RVV))
