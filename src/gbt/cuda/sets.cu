// Choosing how a set of boosters shares the card: in turns (admit.cu), on a stream each
// (overlap.cu), or in a block each (side_by_side.cu).
#include <stdlib.h>

#include "gbt/cuda/booster.cuh"

namespace {

// What one step of a small tree waits for its launches, and how many steps the host can keep
// waiting at once.
constexpr double STEP_SECONDS = 3.5e-5, OVERLAPPING_STEPS = 4.5;

// A longer round would keep a block from its next poll.
constexpr double MOST_BLOCK_SECONDS = 0.1;

// Rough seconds for a round of every booster, in each way.
struct Estimate {
  double in_turns, overlapped, in_blocks;
};

Estimate estimate(const Workspace *workspaces, int32_t count) {
  double waiting = 0, working = 0, longest_wait = 0, in_blocks = 0, longest_block = 0;
  for (const Workspace *own = workspaces; own < workspaces + count; own++) {
    const State &state = own->state;
    const gbt_params &params = state.growth.params;
    const double leaves = static_cast<double>(state.capacity.tree_leaves);
    const double depth = fmin(params.max_depth, log2(leaves) + 2);
    const double steps = params.max_leaves > 0 ? fmin(leaves, 2 * log2(leaves) + 1) : depth;
    const double cells =
        static_cast<double>(state.codes.rows) * (params.tree_columns + 10) * (depth + 1) / 2;
    const double work =
        (cells + 2 * leaves * state.growth.slot_bins) * state.objective.trees_per_round;
    const double in_block = gbt_cuda_suits_block(*own) ? steps * 3e-5 + work / 2.5e9 : INFINITY;
    waiting += steps * STEP_SECONDS;
    working += work / 5e11;
    // The host waits for each step of a tree whose launches are not recorded.
    longest_wait = gbt_cuda_may_record(*own) ? fmax(longest_wait, steps * STEP_SECONDS) : INFINITY;
    in_blocks += in_block / own->gpu.multiprocessors;
    longest_block = fmax(longest_block, in_block);
  }
  const double overlapped = fmax(longest_wait, waiting / OVERLAPPING_STEPS);
  return {waiting + working, count <= MOST_OVERLAPPED ? overlapped + 1.5 * working : INFINITY,
          longest_block < MOST_BLOCK_SECONDS ? fmax(longest_block, in_blocks) : INFINITY};
}

bool needs_host(const Workspace &workspace) {
  const gbt_booster &booster = *workspace.booster;
  return workspace.streamed || booster.kept || booster.vector_leaves;
}

// So that the tests can reach each way with small tables.
bool is_allowed(const char *way) {
  const char *only = getenv("ESPALIER_GPU_SETS");
  return !only || !*only || strcmp(only, way) == 0;
}

} // namespace

void gbt_cuda_admit_side_by_side(gbt_set *set) {
  const Gpu gpu = static_cast<Backend *>(set->boosters->backend)->gpu;
  Workspace *workspaces = ESP_NEW(set->context, Workspace, set->count);
  for (int32_t k = 0; k < set->count; k++) {
    // Each table was sent on its own backend's stream.
    if (!static_cast<Backend *>(set->boosters[k].backend)->gpu.finish()) return;
    gbt_cuda_describe(gpu, set->boosters[k], false, GBT_POOL_BYTES, workspaces[k]);
    if (needs_host(workspaces[k])) return;
  }
  const Estimate seconds = estimate(workspaces, set->count);
  const double overlapped = is_allowed("streams") ? seconds.overlapped : INFINITY;
  const double in_blocks = is_allowed("blocks") ? seconds.in_blocks : INFINITY;
  if (fmin(overlapped, in_blocks) >= seconds.in_turns) return;
  in_blocks <= overlapped ? gbt_cuda_admit_in_blocks(set, workspaces)
                          : gbt_cuda_admit_overlapped(set);
}
