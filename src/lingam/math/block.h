// Code that one CPU thread or one block of GPU threads runs, from the same source. The iterations
// of a LINGAM_TEAM_FOR are independent, so sharing them out cannot change a result. Everything
// outside such a loop runs in every thread of the block, with the same values.
#ifndef ESP_LINGAM_TEAM_H
#define ESP_LINGAM_TEAM_H

#include "base/portable.h"

// The threads of a block. Sums over a column keep this many partial sums on either device.
enum { LINGAM_TEAM = 256 };

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __cplusplus
#define LINGAM_TEAM_CODE static __device__ __forceinline__
#define LINGAM_TEAM_FOR(i, count) for (int32_t i = threadIdx.x; i < (count); i += LINGAM_TEAM)
#define LINGAM_TEAM_SYNC() __syncthreads()
#else
#define LINGAM_TEAM_CODE ESP_INLINE
#define LINGAM_TEAM_FOR(i, count) for (int32_t i = 0; i < (count); i++)
#define LINGAM_TEAM_SYNC() (void)0
#endif

// The same for a simple body, which the CPU runs in vector registers.
#ifdef __cplusplus
#define LINGAM_TEAM_VECTOR(i, count) LINGAM_TEAM_FOR(i, count)
#else
#define LINGAM_TEAM_VECTOR(i, count) _Pragma("omp simd") LINGAM_TEAM_FOR(i, count)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#endif
