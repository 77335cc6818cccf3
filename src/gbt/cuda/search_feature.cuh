// One warp finds a node's best split on a number, or on a factor of few levels.
#ifndef ESP_GBT_CUDA_SEARCH_FEATURE_CUH
#define ESP_GBT_CUDA_SEARCH_FEATURE_CUH

#include <cub/warp/warp_scan.cuh>

#include "gbt/cuda/score_bound.cuh"
#include "gbt/cuda/search_node.cuh"

constexpr int32_t BINS_PER_LANE = 4, BINS_PER_PASS = WARP * BINS_PER_LANE;

// The sum of the lanes before this one; `total` gets the sum of all.
static __device__ __forceinline__ Sums scan_warp(const Sums &own, Sums &total) {
  using Scan = cub::WarpScan<Sums>;
  __shared__ Scan::TempStorage storage[MOST_WARPS];
  Sums through;
  Scan(storage[threadIdx.x / WARP]).InclusiveSum(own, through, total);
  __syncwarp();
  return through - own;
}

// The splits of one node on one number.
struct NumericSplits {
  gbt_criterion criterion;
  int32_t feature, bins;
  Sums missing;

  __device__ __forceinline__ bool tries(int32_t bin, const Sums &own) const {
    const gbt_thresholds drawn = criterion.thresholds;
    if (drawn.step == 1) return own.h != 0;
    return bin == bins - 1 ||
           (bin > 0 && bin < bins && ((bin - drawn.first) & (drawn.step - 1)) == 0);
  }

  template <bool BOUNDED>
  __device__ __forceinline__ void try_split(int32_t bin, const Sums &left, bool missing_left,
                                            gbt_split &best) const {
    const double score = gbt_score(&criterion, BOUNDED, left.g, left.h, left.rows);
    if (score < best.score || score == GBT_NO_SCORE) return;
    const Sums below = missing_left ? left - missing : left;
    gbt_keep_better(&best,
                    gbt_numeric_split(&criterion, score, feature, bins, bin, {below.g, below.h},
                                      {missing.g, missing.h}, missing_left));
  }
};

struct NumericSearch : NumericSplits {
  ScoreBound bound;
  float to_beat;

  // Tries the splits after this lane's bins, the first of which is `first`. The highest bound goes
  // first, so one score for each lane mostly rules out the rest.
  template <bool BOUNDED>
  __device__ __forceinline__ void try_bins(const Sums (&own)[BINS_PER_LANE], int32_t first,
                                           const Sums &before, bool missing_left, gbt_split &best) {
    float bounds[BINS_PER_LANE];
    Sums left = before;
#pragma unroll
    for (int32_t k = 0; k < BINS_PER_LANE; k++) {
      left = left + own[k];
      bounds[k] = tries(first + k, own[k]) ? bound(left.g, left.h, left.rows) : NAN;
    }
    for (;;) {
      int32_t top = GBT_NONE;
      float highest = to_beat;
#pragma unroll
      for (int32_t k = 0; k < BINS_PER_LANE; k++) {
        if (bounds[k] >= highest) highest = bounds[k], top = k;
      }
      if (!__any_sync(ALL_LANES, top != GBT_NONE)) return;
      left = before;
#pragma unroll
      for (int32_t k = 0; k < BINS_PER_LANE; k++) {
        if (k <= top) left = left + own[k];
        if (k == top) bounds[k] = NAN;
      }
      if (top != GBT_NONE) try_split<BOUNDED>(first + top, left, missing_left, best);
      to_beat = fmaxf(to_beat, score_to_beat(best.score));
    }
  }

  // `zeros` belongs in `zero_bin`, if that is not 0. `keep` asks for the subtraction to be stored.
  template <bool BOUNDED>
  __device__ __forceinline__ void run(const Bins &source, bool keep, int32_t zero_bin,
                                      const Sums &zeros, gbt_split &best) {
    missing = source.read(0);
    __syncwarp();
    Sums earlier = {};
    for (int32_t pass = 0; pass < bins; pass += BINS_PER_PASS) {
      const int32_t first = pass + threadIdx.x % WARP * BINS_PER_LANE;
      Sums own[BINS_PER_LANE], sum = {}, total;
      source.read([&](int32_t k) { return min(first + k, bins - 1); }, own);
#pragma unroll
      for (int32_t k = 0; k < BINS_PER_LANE; k++) {
        if (keep && first + k < bins) source.write(first + k, own[k]);
        if (first + k == zero_bin) own[k] = zeros;
        if (first + k == 0 || first + k >= bins) own[k] = {};
        sum = sum + own[k];
      }
      const Sums below = earlier + scan_warp(sum, total);
      earlier = earlier + total;
#pragma unroll 1
      for (int32_t side = 0; side <= (missing.h > 0); side++) {
        try_bins<BOUNDED>(own, first, side ? below + missing : below, side, best);
      }
    }
  }
};

// `SIMPLE` promises that no rows are counted and no feature is sparse, which saves registers.
// A feature that is not `tried` is only subtracted. Splits that score below `to_beat` may be passed
// over.
template <bool BOUNDED, bool SIMPLE = false>
static __device__ __forceinline__ void search_feature(const gbt_growth &growth,
                                                      const SearchedNode &searched, int32_t index,
                                                      bool tried, float to_beat, gbt_split &best) {
  gbt_feature feature = growth.features[index];
  if (SIMPLE) feature.width = 1, feature.zero_bin = GBT_NONE;
  const int32_t lane = threadIdx.x % WARP;
  const bool needed_later = searched.is_needed_later(growth);
  if (!tried && !needed_later) return;
  Bins bins = searched.bins(growth, feature.first_bin);
  if (SIMPLE) bins.own.counts = bins.sibling.counts = nullptr;
  if (!tried || feature.categorical || feature.width == 0) {
    bins.subtract(lane, feature.bins, WARP);
    __syncwarp();
  }
  if (!tried) return;

  const gbt_criterion criterion = gbt_feature_criterion(&growth, searched.node, index);
  if (feature.categorical) {
    for (int32_t level = lane; level < feature.bins; level += WARP) {
      gbt_try_one_level(&criterion, index, bins.own, level, &best);
    }
    return;
  }
  Sums zeros = {};
  if (feature.width == 0) {
    Sums own = {}, stored;
    for (int32_t bin = lane; bin < feature.bins; bin += WARP) own = own + bins.read(bin);
    if (!__any_sync(ALL_LANES, own.h != 0)) return;
    scan_warp(own, stored);
    if (static_cast<double>(stored.h) < criterion.min_hessian) return;
    zeros =
        Sums{criterion.total.g, criterion.total.h, bins.own.counts ? criterion.rows : 0} - stored;
  }
  NumericSearch search = {{criterion, index, feature.bins, {}},
                          ScoreBound(criterion),
                          fmaxf(to_beat, score_to_beat(best.score))};
  search.run<BOUNDED>(bins, needed_later && bins.sibling.sums, feature.zero_bin, zeros, best);
}

#endif
