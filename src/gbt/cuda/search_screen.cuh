// One warp bounds the best score on a narrow numeric feature, wholly in single precision. That
// takes a quarter of the instructions of search_feature.cuh, and rules out most features.
#ifndef ESP_GBT_CUDA_SEARCH_SCREEN_CUH
#define ESP_GBT_CUDA_SEARCH_SCREEN_CUH

#include "gbt/cuda/score_bound.cuh"
#include "gbt/cuda/search_node.cuh"

constexpr int32_t SCREENED_BINS = 256, SCREENED_PER_LANE = SCREENED_BINS / WARP;

// The lanes read neighbouring bins from the card's memory, but each sums a run of its own. So the
// bins pass through shared memory, where a spare word after each run keeps the lanes' banks apart.
struct ScreenMemory {
  float2 sums[SCREENED_BINS + WARP];
  int32_t rows[SCREENED_BINS + WARP];

  static __device__ __forceinline__ int32_t place(int32_t bin) {
    return bin + bin / SCREENED_PER_LANE;
  }
};

// Lanes past either end add nothing. A negative `direction` sums the later lanes.
template <class T>
static __device__ __forceinline__ T sum_of_other_lanes(T own, int32_t direction) {
  const auto from = [&](T value, int32_t distance) {
    const int32_t lane = threadIdx.x % WARP - direction * distance;
    const T other = __shfl_sync(ALL_LANES, value, lane);
    return lane >= 0 && lane < WARP ? other : 0;
  };
  T sum = from(own, 1);
#pragma unroll
  for (int32_t distance = 1; distance < WARP; distance *= 2) sum += from(sum, distance);
  return sum;
}

// Brings a feature's bins to shared memory. `keep` asks for the subtraction to be stored.
template <bool COUNTED>
static __device__ __forceinline__ void load_for_screen(const Bins &source, int32_t bins, bool keep,
                                                       ScreenMemory &memory) {
  const int32_t lane = threadIdx.x % WARP;
  Sums own[SCREENED_PER_LANE];
  source.read([&](int32_t k) { return min(k * WARP + lane, bins - 1); }, own);
  __syncwarp();
#pragma unroll
  for (int32_t k = 0; k < SCREENED_PER_LANE; k++) {
    const int32_t bin = k * WARP + lane, place = ScreenMemory::place(bin);
    if (keep && bin < bins) source.write(bin, own[k]);
    const float2 sums = {ScoreBound::to_float(own[k].g), ScoreBound::to_float(own[k].h)};
    memory.sums[place] = bin < bins ? sums : float2{0, 0};
    if (COUNTED) memory.rows[place] = bin < bins ? own[k].rows : 0;
  }
  __syncwarp();
}

// NaN if no split is allowed.
//
// A sum of bins takes 4 roundings to convert and at most 15 to add. H is summed from both ends, so
// its error is relative. G may cancel, so its error is a share of the sum of the bins' sizes.
template <bool COUNTED>
static __device__ __forceinline__ float screen_feature(const ScoreBound &bound, int32_t bins,
                                                       gbt_thresholds thresholds,
                                                       const ScreenMemory &memory) {
  const int32_t first = threadIdx.x % WARP * SCREENED_PER_LANE, place = ScreenMemory::place(first);
  float2 own[SCREENED_PER_LANE], lane = {0, 0};
  float size = 0, h_after[SCREENED_PER_LANE];
  int32_t rows[SCREENED_PER_LANE], lane_rows = 0;
#pragma unroll
  for (int32_t k = SCREENED_PER_LANE - 1; k >= 0; k--) {
    own[k] = memory.sums[place + k];
    rows[k] = COUNTED ? memory.rows[place + k] : 0;
    size += fabsf(own[k].x);
    if (first + k == 0) own[k] = {0, 0}, rows[k] = 0;
    h_after[k] = lane.y;
    lane = {lane.x + own[k].x, lane.y + own[k].y};
    lane_rows += rows[k];
  }
  const float2 missing = memory.sums[0];
  const float2 before = {sum_of_other_lanes(lane.x, 1), sum_of_other_lanes(lane.y, 1)};
  const float later_h = sum_of_other_lanes(lane.y, -1), total_g = bound.total_g();
  const int32_t rows_before = COUNTED ? sum_of_other_lanes(lane_rows, 1) : 0;
  const float g_error = sum_in_warp(size) * 0x1p-19F;
  float highest = NAN;
#pragma unroll 1
  for (int32_t missing_left = 0; missing_left <= (missing.y > 0); missing_left++) {
    float2 left = missing_left ? float2{before.x + missing.x, before.y + missing.y} : before;
    const float right_h = missing_left ? later_h : later_h + missing.y;
    int32_t left_rows = rows_before + (COUNTED && missing_left ? memory.rows[0] : 0);
#pragma unroll
    for (int32_t k = 0; k < SCREENED_PER_LANE; k++) {
      left = {left.x + own[k].x, left.y + own[k].y};
      left_rows += rows[k];
      const float2 right = {total_g - left.x, right_h + h_after[k]};
      // An empty bin only repeats the split before it.
      const bool tried =
          ((first + k - thresholds.first) & (thresholds.step - 1)) == 0 || first + k == bins - 1;
      const float score = bound.of_sides(left, right, g_error, left_rows);
      highest = fmaxf(highest, tried ? score : NAN);
    }
  }
  return max_in_warp(highest);
}

#endif
