// Adding many trees to scores. A walk through the card's memory waits on two scattered loads at
// each node. So a block keeps a tile of rows in shared memory, and brings the trees there in turn.
#include "gbt/predict/predict_cuda.cuh"

namespace {

// A thread has the rows of one word of a column, and so a bank of shared memory to itself.
constexpr int32_t THREADS = 256, OWN_ROWS = 4, TILE_ROWS = THREADS * OWN_ROWS;
constexpr int32_t OWN_NODES = 2, SHARED_NODES = OWN_NODES * THREADS;
constexpr int32_t MOST_COLUMNS = 96, STATIC_BYTES = 13 << 10;

// Fewer trees do not pay for loading every column.
constexpr int32_t LEAST_TREES = 4;

// A threshold on a narrow feature, in one word. Other tests are read from the route.
struct ShortRoute {
  static constexpr uint32_t LEAF = 1 << 17, OTHER = 1 << 18, LEFT_SHIFT = 19;

  uint32_t word;

  static __device__ __forceinline__ ShortRoute of(gbt_route route, int32_t node, int32_t root) {
    const uint32_t left = route.left - root;
    if (route.left == node) return {left << LEFT_SHIFT | LEAF | UINT8_MAX};
    if (route.width != 1 || route.test > GBT_MISSING_RIGHT || left + 1 >= SHARED_NODES)
      return {OTHER};
    return {left << LEFT_SHIFT | route.test << 16 | route.column << 8 | route.operand};
  }

  __device__ __forceinline__ int32_t next(const uint8_t *row) const {
    const uint32_t code = row[(word & 0xff00) * (TILE_ROWS >> 8)];
    return static_cast<int32_t>(word >> LEFT_SHIFT) + (code - (word >> 16 & 1) > (word & 0xff));
  }
};

// The narrow features are the first columns of a table.
__device__ __forceinline__ void load_tile(const gbt_codes &data, int32_t columns, int64_t first) {
  const int64_t row = first + OWN_ROWS * threadIdx.x;
#pragma unroll 8
  for (int32_t column = 0; column < columns; column++) {
    const uint8_t *codes = data.dense + column * data.stride + row;
    reinterpret_cast<uint32_t *>(dynamic_shared)[column * THREADS + threadIdx.x] =
        row < data.rows ? *reinterpret_cast<const uint32_t *>(codes) : 0;
  }
}

// From the root of a tree that has only short routes, for the thread's rows in step. Nodes count
// from the root.
__device__ __forceinline__ void walk_short(const ShortRoute *routes, int32_t (&nodes)[OWN_ROWS]) {
  const uint8_t *own = reinterpret_cast<uint8_t *>(dynamic_shared) + OWN_ROWS * threadIdx.x;
  for (;;) {
    ShortRoute at[OWN_ROWS];
    uint32_t all = ShortRoute::LEAF;
#pragma unroll
    for (int32_t k = 0; k < OWN_ROWS; k++) all &= (at[k] = routes[nodes[k]]).word;
    if (all) return;
#pragma unroll
    for (int32_t k = 0; k < OWN_ROWS; k++) nodes[k] = at[k].next(own + k);
  }
}

// The same for any tree.
__device__ __forceinline__ void walk(const gbt_trees &trees, int32_t root, const ShortRoute *routes,
                                     const gbt_codes &data, int64_t first,
                                     int32_t (&nodes)[OWN_ROWS]) {
  const uint8_t *own = reinterpret_cast<uint8_t *>(dynamic_shared) + OWN_ROWS * threadIdx.x;
  for (uint32_t all = 0; !(all & ShortRoute::LEAF);) {
    all = ShortRoute::LEAF;
#pragma unroll
    for (int32_t k = 0; k < OWN_ROWS; k++) {
      ShortRoute short_route = routes[min(nodes[k], SHARED_NODES)];
      if (short_route.word & ShortRoute::OTHER) {
        const gbt_route route = trees.routes[root + nodes[k]];
        const int64_t row = esp_min(first + OWN_ROWS * threadIdx.x + k, data.rows - 1);
        if (route.left == root + nodes[k]) continue;
        nodes[k] = route.left - root + !gbt_goes_left(route, trees.level_sets, &data, row);
      } else {
        nodes[k] = short_route.next(own + k);
      }
      all &= short_route.word;
    }
  }
}

// In shared memory.
struct SharedTree {
  double values[SHARED_NODES];
  ShortRoute routes[SHARED_NODES + 1];
};

// A thread's part of a tree, on its way there.
struct LoadedTree {
  int32_t root, size;
  gbt_route routes[OWN_NODES];
  double values[OWN_NODES];

  __device__ __forceinline__ LoadedTree(const gbt_trees &trees, int2 span)
      : root(span.x), size(span.y - span.x) {
#pragma unroll
    for (int32_t k = 0; k < OWN_NODES; k++) {
      const int32_t node = root + min(k * THREADS + static_cast<int32_t>(threadIdx.x), size - 1);
      routes[k] = trees.routes[node];
      values[k] = trees.values[node];
    }
  }

  // By the whole block. Returns whether all routes are short.
  __device__ __forceinline__ bool store(SharedTree &to) const {
    uint32_t any = 0;
#pragma unroll
    for (int32_t k = 0; k < OWN_NODES; k++) {
      const int32_t i = k * THREADS + threadIdx.x;
      const ShortRoute route = ShortRoute::of(routes[k], root + min(i, size - 1), root);
      to.routes[i] = route;
      to.values[i] = values[k];
      any |= route.word;
    }
    return !__syncthreads_or(any & ShortRoute::OTHER);
  }
};

__global__ void __launch_bounds__(THREADS)
    add_forest(const gbt_trees trees, int32_t end, const gbt_codes data, int32_t columns,
               double *scores) {
  // One tree is stored while slower warps still walk the one before.
  __shared__ SharedTree shared[2];
  const int64_t first = int64_t{blockIdx.x} * TILE_ROWS, row = first + OWN_ROWS * threadIdx.x;
  if (threadIdx.x < 2) shared[threadIdx.x].routes[SHARED_NODES] = {ShortRoute::OTHER};
  load_tile(data, columns, first);
  // Past the last tree, that one stands in.
  const auto span_of = [&](int64_t tree) {
    tree = esp_min(tree, trees.count - 1);
    return make_int2(trees.roots[tree], tree + 1 < trees.count ? trees.roots[tree + 1] : end);
  };
  int32_t turn = 0;
  for (int32_t output = blockIdx.y; output < trees.outputs; output += gridDim.y) {
    double *own = scores + output * data.rows + row, sums[OWN_ROWS];
#pragma unroll
    for (int32_t k = 0; k < OWN_ROWS; k++) sums[k] = row + k < data.rows ? own[k] : 0;
    LoadedTree next(trees, span_of(output));
    int2 after_next = span_of(output + trees.outputs);
    for (int64_t tree = output; tree < trees.count; tree += trees.outputs, turn ^= 1) {
      const int32_t root = next.root;
      const bool all_short = next.store(shared[turn]);
      next = LoadedTree(trees, after_next);
      after_next = span_of(tree + 2 * trees.outputs);
      int32_t leaves[OWN_ROWS] = {};
      if (all_short) {
        walk_short(shared[turn].routes, leaves);
#pragma unroll
        for (int32_t k = 0; k < OWN_ROWS; k++) sums[k] += shared[turn].values[leaves[k]];
      } else {
        walk(trees, root, shared[turn].routes, data, first, leaves);
#pragma unroll
        for (int32_t k = 0; k < OWN_ROWS; k++) sums[k] += trees.values[root + leaves[k]];
      }
    }
#pragma unroll
    for (int32_t k = 0; k < OWN_ROWS; k++) {
      if (row + k < data.rows) own[k] = sums[k];
    }
  }
}

} // namespace

void gbt_cuda_add_forest(const Gpu &gpu, const gbt_trees &trees, int64_t nodes,
                         const gbt_codes &codes, int32_t narrow, double *scores) {
  const int32_t bytes = narrow * TILE_ROWS;
  if (narrow == 0 || narrow > MOST_COLUMNS || bytes + STATIC_BYTES > gpu.shared_bytes ||
      trees.count < LEAST_TREES) {
    gbt_cuda_add_trees(gpu, trees, codes, scores);
    return;
  }
  const dim3 blocks(esp_ceil_div(codes.rows, TILE_ROWS), esp_min(trees.outputs, 1024));
  gpu.launch(add_forest, {blocks, THREADS, static_cast<size_t>(bytes)}, trees,
             static_cast<int32_t>(nodes), codes, narrow, scores);
}
