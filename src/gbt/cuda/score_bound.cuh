// An upper bound on gbt_score(), in single precision.
//
// Most cards compute doubles 32 or 64 times slower than floats. So a search bounds every split's
// score, and computes only those whose bound reaches the best so far. It finds the same split.
#ifndef ESP_GBT_CUDA_SCORE_BOUND_CUH
#define ESP_GBT_CUDA_SCORE_BOUND_CUH

#include "cuda/gpu.cuh"
#include "gbt/tree/split.h"

class ScoreBound {
public:
  __device__ __forceinline__ explicit ScoreBound(const gbt_criterion &criterion) {
    total = criterion.total;
    // Smaller penalties only raise the bound. This lambda keeps the quotients in a float's range.
    lambda = fminf(__double2float_rd(criterion.lambda), 0x1p60F);
    alpha = __double2float_rd(criterion.alpha);
    min_hessian = __double2float_rd(criterion.min_hessian) * (1 - SLACK);
    min_rows = criterion.min_rows;
    most_rows = criterion.rows - criterion.min_rows;
  }

  // NaN if a limit surely rules the split out. Bounds on the steps can only lower a score.
  __device__ __forceinline__ float operator()(int64_t left_g, int64_t left_h,
                                              int32_t left_rows) const {
    const float2 left = {to_float(left_g), to_float(left_h)};
    const float2 right = {to_float(total.g - left_g), to_float(total.h - left_h)};
    return of_sides(left, right, 0, left_rows);
  }

  // The same from each side's G and H as floats. H may be off by 20 roundings, and G by 4 roundings
  // and `g_error`.
  __device__ __forceinline__ float of_sides(float2 left, float2 right, float g_error,
                                            int32_t left_rows) const {
    const float score = side(left, g_error) + side(right, g_error);
    const bool allowed = (fminf(left.y, right.y) >= min_hessian) & (left_rows >= min_rows) &
                         (left_rows <= most_rows);
    return allowed ? score * (1 + SLACK) : NAN;
  }

  __device__ __forceinline__ float total_g() const {
    return to_float(total.g);
  }

  // Within 4 roundings. By halves, since a conversion from 64 bits is as slow as a double.
  static __device__ __forceinline__ float to_float(int64_t sum) {
    const auto low = static_cast<int32_t>(sum), high = static_cast<int32_t>((sum - low) >> 32);
    return fmaf(static_cast<float>(high), 0x1p32F, static_cast<float>(low));
  }

private:
  // 32 roundings of a float. A score takes 7 besides those of H.
  static constexpr float SLACK = 0x1p-19F;

  // G is raised before alpha is taken off, which may leave little more than its error.
  __device__ __forceinline__ float side(float2 sums, float g_error) const {
    const float shrunk = fmaxf(fmaf(fabsf(sums.x), 1 + SLACK, g_error) - alpha, 0);
    return __fdividef(shrunk * shrunk, sums.y + lambda);
  }

  gbt_pair total;
  float lambda, alpha, min_hessian;
  int32_t min_rows, most_rows;
};

// The best of the warp's scores, rounded down.
static __device__ __forceinline__ float score_to_beat(double own) {
  return max_in_warp(__double2float_rd(own));
}

#endif
