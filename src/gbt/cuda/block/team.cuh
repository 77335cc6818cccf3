// How blocks that have no booster help one that has.
//
// A set of fewer boosters than the card has multiprocessors would leave the rest idle. So the block
// that runs a booster, the leader, offers the items of a step to the warps of helping blocks too.
// It waits only for items that were taken, so it needs no helper to be running.
#ifndef ESP_GBT_CUDA_BLOCK_TEAM_CUH
#define ESP_GBT_CUDA_BLOCK_TEAM_CUH

#include "gbt/cuda/block/state.cuh"

// More would find no item in most steps.
constexpr int32_t MOST_HELPERS = 7;

// In the card's memory, zeroed. Helpers poll it, so each has a cache line to itself.
struct alignas(128) Team {
  int32_t leader;  // the number of its scratch memory, from 1; 0 until it has started
  int32_t helpers; // the blocks that have asked to join
  int32_t untaken, unfinished;
  int32_t ended;
};

// Reads past this multiprocessor's cache.
static __device__ __forceinline__ int32_t poll(const int32_t &word) {
  return *static_cast<const volatile int32_t *>(&word);
}

// By one thread of the leader, once all its threads have written what the items need.
static __device__ __forceinline__ void offer_items(Team &team, int32_t count) {
  atomicExch(&team.unfinished, count);
  __threadfence();
  atomicExch(&team.untaken, count);
}

// By one thread of the leader. After a barrier, all its threads see what the helpers wrote.
static __device__ __forceinline__ void await_items(const Team &team) {
  while (poll(team.unfinished) > 0) continue;
  __threadfence();
}

// By a warp of a helper. False once the leader has ended.
static __device__ __forceinline__ bool await_offer(const Team &team) {
  for (;;) {
    if (__any_sync(ALL_LANES, poll(team.untaken) > 0)) return true;
    if (__any_sync(ALL_LANES, poll(team.ended))) return false;
  }
}

// A warp calls `work(item)` until none is `untaken`. `team` is NULL if the leader works alone.
template <class Work>
static __device__ __forceinline__ void take_items(int32_t *untaken, Team *team, bool helps,
                                                  Work work) {
  for (int32_t left; (left = reserve_for_warp(untaken, -1)) > 0;) {
    __syncwarp();
    if (helps) __threadfence();
    work(left - 1);
    if (helps) __threadfence();
    __syncwarp();
    if (team && threadIdx.x % WARP == 0) atomicSub(&team->unfinished, 1);
  }
}

#endif
