// Code that one CPU thread or one CUDA block runs, from the same source. The iterations of a
// LINGAM_BLOCK_FOR are independent, so sharing them out cannot change a result. Everything outside
// such a loop runs in every thread of the block, with the same values.
#ifndef ESP_LINGAM_MATH_BLOCK_H
#define ESP_LINGAM_MATH_BLOCK_H

#include "base/portable.h"

// The threads of a block. Sums over a column keep this many partial sums on either device.
enum { LINGAM_BLOCK = 256 };

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __cplusplus
#define LINGAM_BLOCK_INLINE static __device__ __forceinline__
#define LINGAM_BLOCK_FOR(i, count) for (int32_t i = threadIdx.x; i < (count); i += LINGAM_BLOCK)
#define LINGAM_BLOCK_SYNC() __syncthreads()
#else
#define LINGAM_BLOCK_INLINE ESP_INLINE
#define LINGAM_BLOCK_FOR(i, count) for (int32_t i = 0; i < (count); i++)
#define LINGAM_BLOCK_SYNC() (void)0
#endif

// The same for a simple body, which the CPU runs in vector registers.
#ifdef __cplusplus
#define LINGAM_BLOCK_SIMD(i, count) LINGAM_BLOCK_FOR(i, count)
#else
#define LINGAM_BLOCK_SIMD(i, count) _Pragma("omp simd") LINGAM_BLOCK_FOR(i, count)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#endif
