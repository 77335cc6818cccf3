// One warp finds a node's best split on a factor of many levels. It has no room to sort them all,
// so it lists those nearest to an end, a part at a time.
#ifndef ESP_GBT_CUDA_SEARCH_LEVELS_CUH
#define ESP_GBT_CUDA_SEARCH_LEVELS_CUH

#include "gbt/cuda/search_feature.cuh"
#include "gbt/cuda/sort_levels.cuh"

constexpr int32_t LEVEL_ROOM = 256, LEVELS_PER_PART = LEVEL_ROOM / 2;

// The order from the highest end is that of the negated keys and levels.
struct LevelList {
  const gbt_params *params;
  const gbt_tree_params *tree_params;
  gbt_histogram histogram;
  int32_t bins;
  gbt_ranked_level *levels;
  int32_t ranked; // how many levels may go left

  // Puts in order the first `wanted` levels that come after `last`, or all if they are fewer.
  // Returns whether it has in fact listed every level.
  __device__ __forceinline__ bool list(int32_t sign, gbt_ranked_level last, int32_t wanted) {
    gbt_ranked_level limit = {INFINITY, INT32_MAX};
    int32_t count = ranked = 0;
    __syncwarp();
    for (int32_t start = 1; start < bins; start += BINS_IN_FLIGHT * WARP) {
      const int32_t first = start + threadIdx.x % WARP;
      uint32_t bits = test_bins(first, bins, WARP, [&](int32_t level) {
        return gbt_level_is_ranked(params, histogram, level);
      });
      for (uint32_t lanes; (lanes = __ballot_sync(ALL_LANES, bits != 0)) != 0; bits &= bits - 1) {
        ranked += __popc(lanes);
        const int32_t level = first + first_lane(bits) * WARP;
        const gbt_ranked_level own = {
            bits ? sign * gbt_rank_level(tree_params, histogram, level).key : 0, sign * level};
        const bool listed = bits && gbt_level_before(last, own) && gbt_level_before(own, limit);
        const uint32_t votes = __ballot_sync(ALL_LANES, listed);
        if (listed) levels[count + votes_before(votes)] = own;
        count += __popc(votes);
        if (count + WARP <= LEVEL_ROOM) continue;
        __syncwarp();
        sort_levels<WARP>(levels, count);
        count = wanted;
        limit = levels[wanted - 1];
      }
    }
    __syncwarp();
    sort_levels<WARP>(levels, count);
    return count == ranked;
  }
};

// `room` is the warp's own shared memory, for LEVEL_ROOM levels.
static __device__ __forceinline__ void
search_sorted_levels(const gbt_growth &growth, const SearchedNode &searched, int32_t index,
                     bool tried, gbt_ranked_level *room, gbt_split &best) {
  const gbt_feature feature = growth.features[index];
  const gbt_node *node = searched.node;
  const int32_t lane = threadIdx.x % WARP;
  Bins bins = searched.bins(growth, feature.first_bin);
  bins.subtract(lane, feature.bins, WARP);
  if (!tried) return;
  const gbt_criterion criterion = gbt_feature_criterion(&growth, node, index);
  LevelList list = {
      &growth.params, &growth.tree_params[node->output], bins.own, feature.bins, room, 0};
  bool has_all = false; // in ascending order, which then serves both ends
#pragma unroll 1
  for (int32_t highest = 0; highest < 2; highest++) {
    gbt_ranked_level last = {-INFINITY, INT32_MIN};
    Sums earlier = {};
    for (int32_t done = 0, most = growth.params.max_cat_threshold; done < most;
         done += LEVELS_PER_PART) {
      if (!has_all)
        has_all = list.list(highest ? -1 : 1, last, min(LEVELS_PER_PART, most - done)) && !highest;
      most = min(most, list.ranked);
      const int32_t count = min(LEVELS_PER_PART, most - done);
      for (int32_t i = lane; i - lane < count; i += WARP) {
        const int32_t place = !has_all ? i : highest ? list.ranked - 1 - done - i : done + i;
        const int32_t level = i < count ? abs(list.levels[place].level) : 0;
        const Sums own = level ? sums_of(bins.own, level) : Sums{};
        Sums total;
        const Sums left = earlier + scan_warp(own, total) + own;
        earlier = earlier + total;
        if (level == 0) continue;
        gbt_try_run(&criterion, list.tree_params->cat_cost, index, highest, level, done + i + 1,
                    list.ranked, {left.g, left.h}, left.rows, &best);
      }
      if (count > 0) last = list.levels[count - 1];
    }
  }
  __syncwarp();
}

#endif
