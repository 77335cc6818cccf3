// Divides each parent's rows: the left child's fill its range from the front, and the right child's
// from the back. The same launch clears the slots that the histogram kernels will add to, and
// the list that the next choice will.
#include "gbt/cuda/histogram.cuh"
#include "gbt/cuda/sides.cuh"
#include "gbt/cuda/tile.cuh"

namespace {

constexpr int32_t BINS_PER_CLEARING = 2048;

__device__ __forceinline__ void partition_tile(const State &state, gbt_expansion *shared_expansion,
                                               int32_t first) {
  gbt_expansion expansion = *shared_expansion;
  const int32_t count = min(TILE_ROWS, expansion.total_rows - first);
  const int32_t *from = state.row_lists +
                        gbt_row_list(expansion.output, expansion.depth - 1, state.codes.rows) +
                        expansion.begin + first;
  int32_t rows[TILE_ITEMS];
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++)
    rows[item] = from[min(tile_place(item), count - 1)];
  bool left[TILE_ITEMS];
  find_sides(expansion.route, state.growth.trees.level_sets, state.codes, rows, left);
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++) left[item] &= tile_place(item) < count;

  static_assert(offsetof(gbt_expansion, rows) % sizeof(int64_t) == 0);
  const Division division =
      divide_tile(left, count, reinterpret_cast<int64_t *>(shared_expansion->rows));
  expansion.rows[0] = division.earlier_marked + division.marked;
  expansion.rows[1] = division.earlier_others + count - division.marked;
  int32_t *to = state.row_lists +
                gbt_row_list(expansion.output, expansion.depth, state.codes.rows) + expansion.begin;
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++) {
    if (!expansion.searched || tile_place(item) >= count) break;
    const int32_t ahead = division.marked_ahead[item];
    to[left[item] ? division.earlier_marked + ahead
                  : expansion.total_rows - expansion.rows[1] + (tile_place(item) - ahead)] =
        rows[item];
  }
  if (threadIdx.x == 0 && expansion.rows[0] + expansion.rows[1] == expansion.total_rows)
    queue_histograms(state, expansion);
}

__device__ __forceinline__ void clear_slots(const State &state) {
  if (grid_thread() == 0 && state.next_expansions.cursor) state.next_expansions.clear();
  const int32_t bins = state.growth.slot_bins;
  const int32_t chunks = (bins + BINS_PER_CLEARING - 1) / BINS_PER_CLEARING;
  // From the last block down, since the first ones have tiles.
  for (int32_t item = gridDim.x - 1 - blockIdx.x; item < state.expansions.count() * chunks;
       item += gridDim.x) {
    const gbt_expansion *expansion = &state.expansions.items[item / chunks];
    const int32_t first = item % chunks * BINS_PER_CLEARING;
    const int32_t begin = max(first, sums_whole(state, *expansion) ? state.narrow_bins : 0);
    const int32_t end = min(first + BINS_PER_CLEARING, bins);
    for (int32_t which = 0; which < gbt_summed_nodes(expansion); which++) {
      const gbt_histogram histogram = gbt_slot(&state.growth, expansion->slots[which], 0);
      for (int32_t bin = begin + threadIdx.x; bin < end; bin += TILE_THREADS) {
        gbt_clear_bin(histogram, bin);
      }
    }
  }
}

__global__ void __launch_bounds__(TILE_THREADS, 4) partition(const State state) {
  const int64_t tiles = state.expansions.work();
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int32_t expansion = state.expansions.find(tile);
    partition_tile(state, &state.expansions.items[expansion],
                   static_cast<int32_t>(tile - state.expansions.starts[expansion]) * TILE_ROWS);
  }
  clear_slots(state);
}

__global__ void __launch_bounds__(TILE_THREADS) clear(const State state) {
  clear_slots(state);
}

} // namespace

void gbt_cuda_clear_slots(const Workspace &workspace) {
  workspace.gpu.launch(clear, {4U * workspace.gpu.multiprocessors, TILE_THREADS}, workspace.state);
}

void gbt_cuda_partition(const Workspace &workspace) {
  workspace.gpu.launch(partition, {4U * workspace.gpu.multiprocessors, TILE_THREADS},
                       workspace.state);
}
