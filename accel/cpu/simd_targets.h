// To be included before Highway, by each file that is compiled for several instruction sets.
#pragma once

// The first group adds nothing for float32 over the targets beside it. Vectors of the second have no size at
// compile time, so they cannot be kept in arrays; such processors get NEON.
#define HWY_DISABLED_TARGETS                                                           \
  ((HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2) | \
   (HWY_ALL_SVE | HWY_RVV))
