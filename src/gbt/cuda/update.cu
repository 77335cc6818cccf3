// Adding a round's trees to the scores: the rows walk them, as in prediction.
//
// A walk through the card's memory waits on two scattered loads at each node. So where they fit, a
// block keeps the round's nodes in shared memory, and each of its warps a tile of rows.
#include <cuda_pipeline.h>

#include "gbt/cuda/booster.cuh"
#include "gbt/cuda/sides.cuh"
#include "gbt/predict/predict_cuda.cuh"

namespace {

constexpr int32_t ROWS_PER_LANE = 4, TILE = ROWS_PER_LANE * WARP, PIECE = sizeof(uint4);
constexpr int32_t LEAST_WARPS = 8;

// Neighbouring rows that read different columns then seldom meet in a bank.
constexpr int32_t TILE_STRIDE = TILE + WARP;

// A route whose children count from the round's first node.
struct alignas(8) ShortRoute {
  uint32_t operand;
  uint16_t left;
  uint8_t column, width : 4, test : 4;
};

struct RoundNodes {
  ShortRoute *routes;
  double *values;
  int32_t *rows;
  uint8_t *end;

  static constexpr int64_t BYTES = sizeof(ShortRoute) + sizeof(double) + sizeof(int32_t);

  // `room` is a multiple of four.
  __device__ __forceinline__ explicit RoundNodes(int32_t room) {
    routes = reinterpret_cast<ShortRoute *>(dynamic_shared);
    values = reinterpret_cast<double *>(routes + room);
    rows = reinterpret_cast<int32_t *>(values + room);
    end = reinterpret_cast<uint8_t *>(rows + room);
  }
};

// The rows that a launch walks. Those of the training table may be counted in their leaves.
struct Walked {
  gbt_codes codes;
  double *scores;
  int32_t row_bytes, wide;
  int32_t counted_depth;
  const gbt_gradient *drawn; // NULL if every row is
};

// By a warp. A column is padded to a multiple of 64 rows, but not of a tile.
__device__ __forceinline__ void load_tile(const State &state, const Walked &walked, int64_t first,
                                          uint8_t *tile) {
  const gbt_codes &codes = walked.codes;
  const int32_t lane = threadIdx.x % WARP;
  const auto copy = [&](int32_t column, int32_t width, int32_t byte) {
    const int64_t from = first * width + byte;
    if (from >= codes.stride * width) return;
    __pipeline_memcpy_async(tile + column * TILE_STRIDE + byte,
                            codes.dense + column * codes.stride + from, PIECE);
  };
  __syncwarp();
#pragma unroll 1
  for (int32_t piece = lane; piece < state.narrow * (TILE / PIECE); piece += WARP)
    copy(piece / (TILE / PIECE), 1, piece % (TILE / PIECE) * PIECE);
#pragma unroll 1
  for (int32_t k = 0; k < walked.wide; k++) {
    const gbt_feature &feature = codes.features[state.order[state.narrow + k]];
    if (lane * PIECE < TILE * feature.width) copy(feature.column, feature.width, lane * PIECE);
  }
  __pipeline_commit();
}

// The lane's rows go from `nodes` to their leaves, in step.
template <bool PLAIN>
__device__ __forceinline__ void walk(const ShortRoute *routes, const uint32_t *level_sets,
                                     const uint8_t *tile, int32_t last_row,
                                     int32_t (&nodes)[ROWS_PER_LANE]) {
  int32_t rows[ROWS_PER_LANE];
#pragma unroll
  for (int32_t k = 0; k < ROWS_PER_LANE; k++)
    rows[k] = min(k * WARP + static_cast<int32_t>(threadIdx.x % WARP), last_row);
  for (;;) {
    ShortRoute own[ROWS_PER_LANE];
    bool moves = false, left[ROWS_PER_LANE];
#pragma unroll
    for (int32_t k = 0; k < ROWS_PER_LANE; k++) {
      const uint2 words = reinterpret_cast<const uint2 *>(routes)[nodes[k]];
      memcpy(&own[k], &words, sizeof words);
      moves |= own[k].left != nodes[k];
    }
    if (!moves) return;
    const auto word_at = [&](int32_t k, uint32_t offset) {
      return *reinterpret_cast<const uint32_t *>(tile + own[k].column * TILE_STRIDE + offset);
    };
    find_sides<PLAIN>(own, level_sets, rows, word_at, left);
#pragma unroll
    for (int32_t k = 0; k < ROWS_PER_LANE; k++) nodes[k] = own[k].left + !left[k];
  }
}

template <bool PLAIN>
__device__ __forceinline__ void add_to_tile(const State &state, const Walked &walked,
                                            const RoundNodes &round, int32_t first_node,
                                            int64_t first, const uint8_t *tile) {
  const gbt_trees &trees = state.growth.trees;
  const int32_t count = static_cast<int32_t>(esp_min(TILE, walked.codes.rows - first));
  const int32_t lane = threadIdx.x % WARP;
  for (int32_t output = 0; output < trees.count; output++) {
    const int64_t cell = output * walked.codes.rows + first + lane;
    int32_t nodes[ROWS_PER_LANE];
    double scores[ROWS_PER_LANE], hessians[ROWS_PER_LANE];
#pragma unroll
    for (int32_t k = 0; k < ROWS_PER_LANE; k++) {
      const bool exists = k * WARP + lane < count;
      nodes[k] = trees.roots[output] - first_node;
      scores[k] = exists ? walked.scores[cell + k * WARP] : 0;
      hessians[k] = exists && walked.drawn ? walked.drawn[cell + k * WARP].h : 0;
    }
    __pipeline_wait_prior(0);
    __syncwarp();
    walk<PLAIN>(round.routes, trees.level_sets, tile, count - 1, nodes);
#pragma unroll
    for (int32_t k = 0; k < ROWS_PER_LANE; k++) {
      if (k * WARP + lane >= count) break;
      walked.scores[cell + k * WARP] = scores[k] + round.values[nodes[k]];
      if (walked.counted_depth != GBT_NONE && hessians[k] >= 0) atomicAdd(&round.rows[nodes[k]], 1);
    }
  }
}

template <bool PLAIN>
__global__ void __launch_bounds__(MOST_WARPS *WARP)
    add_round(const State state, const Walked walked, int32_t room) {
  const gbt_trees &trees = state.growth.trees;
  const RoundNodes round(room);
  const int32_t warp = threadIdx.x / WARP;
  uint8_t *tile = round.end + warp * walked.row_bytes * TILE_STRIDE;
  int64_t first = (int64_t{warp} * gridDim.x + blockIdx.x) * TILE;
  load_tile(state, walked, first, tile);
  const int32_t first_node = trees.roots[0], count = state.grown->nodes - first_node;
  for (int32_t i = threadIdx.x; i < count; i += blockDim.x) {
    const gbt_route route = trees.routes[first_node + i];
    round.routes[i] = {route.operand, static_cast<uint16_t>(route.left - first_node),
                       static_cast<uint8_t>(route.column), static_cast<uint8_t>(route.width),
                       static_cast<uint8_t>(route.test)};
    round.values[i] = trees.values[first_node + i];
    round.rows[i] = 0;
  }
  __syncthreads();
  while (first < walked.codes.rows) {
    add_to_tile<PLAIN>(state, walked, round, first_node, first, tile);
    load_tile(state, walked, first += grid_threads() * ROWS_PER_LANE, tile);
  }
  __pipeline_wait_prior(0);
  __syncthreads();
  for (int32_t i = threadIdx.x; i < count; i += blockDim.x) {
    gbt_node *node = &state.growth.nodes[first_node + i];
    if (round.rows[i] > 0 && node->depth == walked.counted_depth)
      atomicAdd(&node->rows, round.rows[i]);
  }
}

struct TilePlan {
  int64_t room, tile_bytes, warps; // the last is the most that a block has shared memory for

  explicit TilePlan(const Workspace &workspace) {
    room = 4 * esp_ceil_div(gbt_cuda_round_nodes(workspace.state), 4);
    tile_bytes = int64_t{max(1, workspace.table->layout.row_bytes)} * TILE_STRIDE;
    const int64_t spare =
        workspace.gpu.shared_bytes - STATIC_SHARED_BYTES - RoundNodes::BYTES * room;
    warps = esp_min(spare / tile_bytes, MOST_WARPS);
  }
};

// Small trees read too few of the columns to pay for loading them all.
bool walks_in_tiles(const Workspace &workspace) {
  const gbt_layout &layout = workspace.table->layout;
  const TilePlan plan(workspace);
  return !workspace.streamed && !gbt_has_lines(workspace.booster) && layout.sparse == 0 &&
         plan.warps >= LEAST_WARPS && plan.room <= UINT16_MAX &&
         layout.row_bytes <= esp_min(plan.room, UINT8_MAX);
}

void queue_tiles(const Workspace &workspace, const gbt_codes &codes, double *scores,
                 int32_t counted_depth) {
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  const gbt_layout &layout = workspace.table->layout;
  const TilePlan plan(workspace);
  const int64_t tiles = esp_ceil_div(codes.rows, TILE);
  const uint32_t blocks = gpu.blocks_for(tiles, 1, 1);
  const int64_t warps = esp_min(plan.warps, esp_max(esp_ceil_div(tiles, blocks), LEAST_WARPS));
  const bool counts_drawn = counted_depth != GBT_NONE && state.leaves_rows_out();
  const Walked walked = {codes,       scores,        layout.row_bytes,
                         layout.wide, counted_depth, counts_drawn ? state.gradients : nullptr};
  const size_t bytes = RoundNodes::BYTES * plan.room + warps * plan.tile_bytes;
  const bool plain = layout.wide == 0 && state.level_word_room == 0;
  gpu.launch(plain ? add_round<true> : add_round<false>,
             {blocks, static_cast<int32_t>(warps * WARP), bytes}, state, walked,
             static_cast<int32_t>(plan.room));
}

} // namespace

bool gbt_cuda_update_counts_rows(const Workspace &workspace) {
  const gbt_booster &booster = *workspace.booster;
  return walks_in_tiles(workspace) && gbt_is_plain(&booster.schedule) && !booster.vector_leaves;
}

void gbt_cuda_update(const Workspace &workspace) {
  const gbt_booster &booster = *workspace.booster;
  if (!walks_in_tiles(workspace)) return gbt_cuda_add_round(workspace);
  queue_tiles(workspace, workspace.state.codes, booster.scores, workspace.state.uncounted_depth);
  if (booster.evaluation.table)
    queue_tiles(workspace, workspace.evaluation.codes, booster.evaluated_scores, GBT_NONE);
}

void gbt_cuda_add_round(const Workspace &workspace) {
  const gbt_booster &booster = *workspace.booster;
  const gbt_trees &trees = workspace.state.growth.trees;
  if (gbt_has_lines(&booster)) {
    const LinearLeaves &own = workspace.linear;
    gbt_cuda_add_linear_trees(workspace.gpu, trees, own.lines, workspace.state.codes, own.unbinned,
                              booster.scores);
    if (!booster.evaluation.table) return;
    gbt_cuda_add_linear_trees(workspace.gpu, trees, own.lines, workspace.evaluation.codes,
                              own.evaluated, booster.evaluated_scores);
    return;
  }
  if (workspace.streamed) {
    gbt_cuda_add_leaves(workspace);
  } else {
    gbt_cuda_add_trees(workspace.gpu, trees, workspace.state.codes, booster.scores);
  }
  if (!booster.evaluation.table) return;
  gbt_cuda_add_trees(workspace.gpu, trees, workspace.evaluation.codes, booster.evaluated_scores);
}
