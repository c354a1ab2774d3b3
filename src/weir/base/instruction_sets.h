#pragma once

// Include this before Highway. On x86-64 it leaves SSE2, SSE4, AVX2 and AVX3 (AVX-512); the others
// would add compile time and nothing that the kernels use. SVE's vectors can't be kept in a struct.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
