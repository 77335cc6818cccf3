// The partition, histogram and update steps for a streamed table (stream.cuh).
//
// A step sees each block only once, so it cannot divide all rows before it sums any. Instead each
// row keeps the number of its node. A block's rows move down to the step's new nodes, and are
// counted and listed by node, for the usual histogram kernels to add to the nodes' slots.
#include "gbt/cuda/histogram.cuh"
#include "gbt/cuda/sides.cuh"
#include "gbt/cuda/stream.cuh"
#include "gbt/cuda/tile.cuh"

namespace {

constexpr int32_t THREADS = TILE_THREADS;

// A count that no tile brings up to zero.
constexpr int32_t UNLISTED = -2 * TILE_ROWS;

// The nodes of the step's expansions are the last that were made.
struct NewNodes {
  int32_t first, count;
  bool are_roots;

  __device__ __forceinline__ explicit NewNodes(const State &state) {
    are_roots = state.expansions.items[0].count == 1;
    count = state.expansions.count() * (are_roots ? 1 : 2);
    first = state.grown->nodes - count;
  }
};

// Some trees of a round, on one block of rows.
struct Block {
  gbt_codes codes;
  int64_t first_row;
  int32_t first_output, trees;
};

// Moves the thread's rows of a tile down, and gives their entries in `row_nodes`. Rows past the
// block's end repeat its last.
__device__ __forceinline__ void move_down(const State &state, const Block &block, bool to_root,
                                          int32_t output, const int32_t (&rows)[TILE_ITEMS],
                                          int32_t (&entries)[TILE_ITEMS]) {
  const int64_t first = output * state.rows + block.first_row;
  const gbt_trees &trees = state.growth.trees;
  if (to_root) {
    const int32_t root = trees.roots[output];
#pragma unroll
    for (int32_t k = 0; k < TILE_ITEMS; k++)
      entries[k] = state.gradients[first + rows[k]].h >= 0 ? root : ~root;
    return;
  }
  gbt_route routes[TILE_ITEMS];
  bool left[TILE_ITEMS];
#pragma unroll
  for (int32_t k = 0; k < TILE_ITEMS; k++) entries[k] = state.row_nodes[first + rows[k]];
#pragma unroll
  for (int32_t k = 0; k < TILE_ITEMS; k++) routes[k] = trees.routes[max(entries[k], ~entries[k])];
  if (block.codes.row_starts) {
#pragma unroll
    for (int32_t k = 0; k < TILE_ITEMS; k++)
      left[k] = gbt_goes_left(routes[k], trees.level_sets, &block.codes, rows[k]);
  } else {
    find_sides(routes, trees.level_sets, block.codes, rows, left);
  }
#pragma unroll
  for (int32_t k = 0; k < TILE_ITEMS; k++) {
    const int32_t node = routes[k].left + !left[k];
    entries[k] = entries[k] >= 0 ? node : ~node;
  }
}

// Which child has fewer rows is known only after the pass. The one with the smaller hessian nearly
// always does.
__device__ __forceinline__ int32_t lighter_side(const State &state,
                                                const gbt_expansion &expansion) {
  const gbt_node *nodes = state.growth.nodes + expansion.first;
  return nodes[1].sum.h < nodes[0].sum.h;
}

__device__ __forceinline__ int32_t slot_to_sum(const State &state, const gbt_expansion &expansion,
                                               int32_t side) {
  if (!expansion.searched) return GBT_NONE;
  if (!expansion.subtract) return expansion.slots[side];
  return side == lighter_side(state, expansion) ? expansion.slots[0] : GBT_NONE;
}

// By one block of threads. Leaves the counts zeroed.
__device__ __forceinline__ void queue_tasks(const State &state) {
  __shared__ int32_t listed;
  const NewNodes nodes(state);
  if (threadIdx.x == 0) {
    listed = 0;
    state.histogram_tasks.clear();
  }
  __syncthreads();
  for (int32_t i = threadIdx.x; i < nodes.count; i += THREADS) {
    gbt_expansion &expansion = state.expansions.items[nodes.are_roots ? i : i / 2];
    const int32_t side = nodes.are_roots ? 0 : i % 2, own = expansion.first + side - nodes.first;
    const int32_t rows = state.block_rows[own], slot = slot_to_sum(state, expansion, side);
    state.block_rows[own] = 0;
    if (!nodes.are_roots) expansion.rows[side] += rows;
    const int32_t first = slot != GBT_NONE && rows > 0 ? atomicAdd(&listed, rows) : GBT_NONE;
    state.list_ends[own] = first;
    if (first == GBT_NONE) continue;
    state.histogram_tasks.append({first, rows, expansion.output, slot, false},
                                 int64_t{rows} + TASK_OVERHEAD);
  }
}

// The first launch moves the rows and counts them. The second lists those of the nodes that are
// summed. A tile counts in shared memory, and then needs one atomic for each node.
template <bool LISTS>
__global__ void __launch_bounds__(THREADS) visit_rows(const State state, const Block block) {
  int32_t *in_tile = reinterpret_cast<int32_t *>(dynamic_shared);
  int32_t *in_block = LISTS ? state.list_ends : state.block_rows;
  const NewNodes nodes(state);
  const int64_t tiles = esp_ceil_div(block.codes.rows, TILE_ROWS);
  for (int64_t item = blockIdx.x; item < tiles * block.trees; item += gridDim.x) {
    const auto output = static_cast<int32_t>(block.first_output + item / tiles);
    const int64_t first = item % tiles * TILE_ROWS;
    for (int32_t i = threadIdx.x; i < nodes.count; i += THREADS)
      in_tile[i] = LISTS && in_block[i] == GBT_NONE ? UNLISTED : 0;
    int32_t *row_nodes = state.row_nodes + output * state.rows + block.first_row;
    int32_t rows[TILE_ITEMS], entries[TILE_ITEMS], own[TILE_ITEMS], ahead[TILE_ITEMS];
#pragma unroll
    for (int32_t k = 0; k < TILE_ITEMS; k++) {
      rows[k] = static_cast<int32_t>(esp_min(first + tile_place(k), block.codes.rows - 1));
      if (LISTS) entries[k] = row_nodes[rows[k]];
    }
    if (!LISTS) move_down(state, block, nodes.are_roots, output, rows, entries);
    __syncthreads();
#pragma unroll
    for (int32_t k = 0; k < TILE_ITEMS; k++) {
      const int32_t node = entries[k];
      own[k] = GBT_NONE;
      if (first + tile_place(k) >= block.codes.rows) continue;
      if (!LISTS) row_nodes[rows[k]] = node;
      if (node < nodes.first) continue;
      ahead[k] = atomicAdd(&in_tile[node - nodes.first], 1);
      if (ahead[k] >= 0) own[k] = node - nodes.first;
    }
    __syncthreads();
    for (int32_t i = threadIdx.x; i < nodes.count; i += THREADS) {
      if (in_tile[i] > 0) in_tile[i] = atomicAdd(&in_block[i], in_tile[i]);
    }
    __syncthreads();
#pragma unroll
    for (int32_t k = 0; LISTS && k < TILE_ITEMS; k++) {
      if (own[k] != GBT_NONE) state.row_lists[in_tile[own[k]] + ahead[k]] = rows[k];
    }
    __syncthreads();
  }
  if (!LISTS && is_last_block(&state.progress->finished_blocks)) queue_tasks(state);
}

// The search expects the smaller node's histogram in the first slot.
__global__ void __launch_bounds__(THREADS) order_slots(const State state) {
  for (int32_t i = blockIdx.x; i < state.expansions.count(); i += gridDim.x) {
    gbt_expansion &expansion = state.expansions.items[i];
    const int32_t smaller = gbt_expansion_node(&expansion, 0) - expansion.first;
    if (expansion.subtract && smaller != lighter_side(state, expansion)) {
      const gbt_histogram summed = gbt_slot(&state.growth, expansion.slots[0], 0);
      const gbt_histogram parent = gbt_slot(&state.growth, expansion.slots[1], 0);
      for (int32_t bin = threadIdx.x; bin < state.growth.slot_bins; bin += THREADS) {
        summed.sums[bin] = gbt_subtract(parent.sums[bin], summed.sums[bin]);
        if (summed.counts) summed.counts[bin] = parent.counts[bin] - summed.counts[bin];
      }
    }
    if (threadIdx.x != 0) continue;
    if (!expansion.subtract && smaller == 1) {
      const int32_t left_slot = expansion.slots[0];
      expansion.slots[0] = expansion.slots[1];
      expansion.slots[1] = left_slot;
    }
    gbt_fill_nodes(&state.growth, &expansion);
  }
}

__global__ void __launch_bounds__(THREADS) add_leaves(const State state) {
  const int64_t cells = state.objective.trees_per_round * state.rows;
  for (int64_t cell = grid_thread(); cell < cells; cell += grid_threads())
    state.scores[cell] += state.growth.trees.values[state.kept_leaf(cell)];
}

} // namespace

int64_t gbt_cuda_block_row_bytes(const Workspace &workspace) {
  return int64_t{sizeof(int32_t)} * workspace.state.capacity.trees;
}

void gbt_cuda_lay_out_row_nodes(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  if (!workspace.streamed) return;
  state.row_nodes = arena.scratch<int32_t>(state.objective.trees_per_round * state.rows);
  state.row_lists = arena.scratch<int32_t>(state.capacity.trees * workspace.rows_at_once);
  state.block_rows = arena.zeroed<int32_t>(2 * state.capacity.batch);
  state.list_ends = arena.take<int32_t>(2 * state.capacity.batch);
}

void gbt_cuda_pass_over_stream(const Workspace &workspace, int32_t first_output, int32_t trees,
                               bool sums) {
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  workspace.stream->pass(gpu, state.codes.features, [&](const gbt_codes &codes, int64_t first_row) {
    const Block block = {codes, first_row, first_output, trees};
    const Shape by_tile = {gpu.blocks_for(esp_ceil_div(codes.rows, TILE_ROWS) * trees, 1), THREADS,
                           2 * sizeof(int32_t) * state.capacity.batch};
    gpu.launch(visit_rows<false>, by_tile, state, block);
    if (!sums) return;
    gpu.launch(visit_rows<true>, by_tile, state, block);
    Workspace of_block = workspace;
    of_block.state.codes = codes;
    of_block.state.planes += first_row;
    gbt_cuda_pack_groups(of_block);
    gbt_cuda_sum_narrow(of_block);
    gbt_cuda_sum_wide(of_block);
  });
  gpu.launch(order_slots, {gpu.blocks_for(state.capacity.batch, 1), THREADS}, state);
}

void gbt_cuda_add_leaves(const Workspace &workspace) {
  const int64_t cells = workspace.state.objective.trees_per_round * workspace.state.rows;
  workspace.gpu.launch(add_leaves, {workspace.gpu.blocks_for(cells, THREADS), THREADS},
                       workspace.state);
}
