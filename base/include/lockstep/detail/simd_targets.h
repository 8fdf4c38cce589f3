// Include this before Highway in each file that is compiled for several instruction sets.
#pragma once

// The first group of targets is no faster for float32 than those that remain. The second group's vectors have
// no compile-time size, so they cannot be kept in arrays; Arm processors use NEON instead.
#define HWY_DISABLED_TARGETS                                                           \
  ((HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2) | \
   (HWY_ALL_SVE | HWY_RVV))
