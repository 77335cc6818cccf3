// From a round's gradients to the rows and integers that its trees are grown from. The exponents
// and totals are left zeroed by the kernel that reads them last.
#include <cub/block/block_reduce.cuh>

#include "gbt/cuda/exponents.cuh"
#include "gbt/cuda/tile.cuh"

namespace {

constexpr int32_t THREADS = TILE_THREADS;

__global__ void count_exponents(const State state) {
  __shared__ ExponentCounts counts;
  const int64_t rows = state.codes.rows;
  for (int64_t output = blockIdx.y; output < state.objective.trees_per_round; output += gridDim.y) {
    counts.clear();
#pragma unroll 4
    for (int64_t row = grid_thread(); row < rows; row += grid_threads())
      counts.add(state.gradients[output * rows + row]);
    counts.flush(&state.exponents[2 * output]);
  }
}

__global__ void find_importance_factors(const State state) {
  if (grid_thread() < GBT_BUCKETS) state.buckets[threadIdx.x] = 0;
  for (int64_t output = grid_thread(); output < state.objective.trees_per_round;
       output += grid_threads()) {
    state.importance_factors[output] = gbt_importance_factors(&state.exponents[2 * output]);
  }
}

__global__ void count_buckets(const State state) {
  __shared__ uint32_t buckets[GBT_BUCKETS];
  if (threadIdx.x < GBT_BUCKETS) buckets[threadIdx.x] = 0;
  __syncthreads();
  const int64_t rows = state.codes.rows;
  for (int64_t row = grid_thread(); row < rows; row += grid_threads()) {
    if (!(gbt_weight(&state.outcome, row) > 0)) continue;
    const int32_t bucket = gbt_importance_bucket(
        state.gradients + row, rows, state.objective.trees_per_round, state.importance_factors);
    atomicAdd(&buckets[bucket], 1U);
  }
  __syncthreads();
  if (threadIdx.x < GBT_BUCKETS && buckets[threadIdx.x] > 0) {
    atomicAdd(&state.buckets[threadIdx.x], buckets[threadIdx.x]);
  }
}

__global__ void draw_rows(const State state) {
  __shared__ double threshold;
  const gbt_params &params = state.growth.params;
  if (threadIdx.x == 0) {
    threshold = gbt_samples_by_gradient(&params)
                    ? gbt_importance_threshold(state.buckets, params.subsample)
                    : 0;
  }
  __syncthreads();
  const gbt_sampler sampler =
      gbt_make_sampler(&params, state.progress->round, state.first_row,
                       state.objective.trees_per_round, state.importance_factors, threshold);
  for (int64_t row = grid_thread(); row < state.codes.rows; row += grid_threads()) {
    gbt_draw_row(&sampler, &state.outcome, row, state.gradients);
  }
}

__device__ __forceinline__ void store_planes(const State &state, int32_t output, int64_t row,
                                             gbt_pair pair, bool wide) {
  state.plane(output, 0)[row] = plane_of(pair, wide, false);
  if (wide) state.plane(output, 1)[row] = plane_of(pair, wide, true);
}

// Also lists the rows that are sampled, unless they are streamed. Returns the sum of this thread's
// rows.
__device__ __forceinline__ gbt_pair quantise_tile(const State &state, int32_t output, int64_t first,
                                                  gbt_scale scale) {
  const int32_t rows = static_cast<int32_t>(esp_min(TILE_ROWS, state.codes.rows - first));
  const gbt_gradient *gradients = state.gradients + output * state.codes.rows + first;
  gbt_gradient own[TILE_ITEMS];
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++) {
    own[item] = gradients[min(tile_place(item), rows - 1)];
  }
  gbt_pair total = {0, 0};
  bool sampled[TILE_ITEMS];
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++) {
    const gbt_pair pair = gbt_quantise(own[item].g, own[item].h, scale);
    sampled[item] = tile_place(item) < rows && pair.h > 0;
    if (!sampled[item]) continue;
    store_planes(state, output, first + tile_place(item), pair, scale.wide);
    total = gbt_add(total, pair);
  }
  const Division division = divide_tile(sampled, rows, &state.sampled_rows[output]);
  int32_t *list = state.row_lists + gbt_row_list(output, 0, state.codes.rows);
#pragma unroll
  for (int32_t item = 0; item < TILE_ITEMS; item++) {
    if (!sampled[item] || state.row_nodes) continue;
    list[division.earlier_marked + division.marked_ahead[item]] =
        static_cast<int32_t>(first) + tile_place(item);
  }
  return total;
}

struct AddPairs {
  __device__ gbt_pair operator()(const gbt_pair &a, const gbt_pair &b) const {
    return gbt_add(a, b);
  }
};

__global__ void __launch_bounds__(THREADS) quantise(const State state) {
  using Reduce = cub::BlockReduce<gbt_pair, THREADS>;
  __shared__ Reduce::TempStorage storage;
  __shared__ gbt_scale scale;
  const gbt_params &params = state.growth.params;
  for (int32_t output = blockIdx.y; output < state.objective.trees_per_round; output += gridDim.y) {
    if (threadIdx.x == 0) scale = gbt_choose_scale(&state.exponents[2 * output], state.all_rows);
    __syncthreads();
    gbt_pair total = {0, 0};
    for (int64_t tile = blockIdx.x; tile * TILE_ROWS < state.codes.rows; tile += gridDim.x) {
      total = gbt_add(total, quantise_tile(state, output, tile * TILE_ROWS, scale));
    }
    total = Reduce(storage).Reduce(total, AddPairs());
    if (threadIdx.x != 0) continue;
    atomic_add(&state.totals[output].g, total.g);
    atomic_add(&state.totals[output].h, total.h);
    if (blockIdx.x != 0) continue;
    const uint64_t key = gbt_tree_key(&params, state.progress->round, output);
    state.growth.tree_params[output] =
        gbt_make_tree_params(&params, &state.exponents[2 * output], scale, key);
    if (scale.faults) atomicOr(&state.grown->faults, scale.faults);
  }
}

// Rows along x and outputs along y.
Shape shape_for_outputs(const Workspace &workspace) {
  const uint32_t busy = 4 * workspace.gpu.multiprocessors;
  const uint32_t outputs = esp_min(workspace.state.objective.trees_per_round, busy);
  const uint32_t tiles =
      esp_min(esp_ceil_div(workspace.state.codes.rows, TILE_ROWS), busy / outputs);
  return {dim3(tiles, outputs), THREADS};
}

} // namespace

void gbt_cuda_lay_out_sample(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  const int64_t outputs = state.objective.trees_per_round, cells = outputs * state.codes.rows;
  if (!workspace.streamed) state.row_lists = arena.scratch<int32_t>(2 * cells);
  state.importance_factors = arena.take<gbt_gradient>(outputs);
  state.totals = arena.zeroed<gbt_pair>(outputs);
  state.sampled_rows = arena.zeroed<int64_t>(outputs);
  state.growth.tree_params = arena.take<gbt_tree_params>(outputs);
  if (workspace.side_by_side) return;
  state.planes = arena.scratch<int2>(2 * cells);
  state.exponents = arena.zeroed<gbt_exponents>(2 * outputs);
  state.buckets = arena.take<uint32_t>(GBT_BUCKETS);
}

void gbt_cuda_sample_stage(const Workspace &workspace, gbt_stage stage) {
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  const Shape by_row = {gpu.blocks_for(state.codes.rows, THREADS), THREADS};
  if (stage == GBT_COUNT_BUCKETS) {
    gpu.launch(find_importance_factors,
               {gpu.blocks_for(state.objective.trees_per_round, THREADS), THREADS}, state);
    gpu.zero(state.exponents, 2 * int64_t{state.objective.trees_per_round});
    gpu.launch(count_buckets, by_row, state);
    return;
  }
  if (stage == GBT_DRAW && gbt_cuda_gradient_draws(workspace)) return;
  if (stage == GBT_DRAW && state.leaves_rows_out()) gpu.launch(draw_rows, by_row, state);
  gpu.launch(stage == GBT_QUANTISE ? quantise : count_exponents, shape_for_outputs(workspace),
             state);
}

void gbt_cuda_sample(const Workspace &workspace) {
  for (int32_t stage = gbt_first_stage(&workspace.state.growth.params); stage <= GBT_QUANTISE;
       stage++) {
    gbt_cuda_sample_stage(workspace, static_cast<gbt_stage>(stage));
  }
}
