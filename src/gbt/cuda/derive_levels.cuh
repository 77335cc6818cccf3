// The kernels that learn the levels of derived columns (gbt/derive.h), for derive.cu.
//
// One sort brings together the rows of each level of every column. A warp then takes a level, with
// a lane for each inner fold.
#ifndef ESP_GBT_CUDA_DERIVE_LEVELS_CUH
#define ESP_GBT_CUDA_DERIVE_LEVELS_CUH

#include "cuda/gpu.cuh"
#include "gbt/derive_levels.h"

namespace {

constexpr int32_t THREADS = 256, WARPS = THREADS / WARP;
static_assert(GBT_MOST_INNER_FOLDS < WARP);

// A key has the place of its column among those with levels, above 32 bits for the level.
struct Level {
  uint64_t key;
  double value;
};

struct IsListed {
  __device__ bool operator()(const Level &level) const {
    return level.value != 0;
  }
};

// The argument of every kernel. All pointers are to the card's memory.
struct Columns {
  gbt_learning learning;
  const int32_t *with_levels; // the columns that have some
  const int32_t *places;      // of each column in that list
  int64_t cells;              // a row of one of them is a cell

  // For each cell:
  uint64_t *unsorted_keys, *keys;
  int32_t *unsorted_rows, *rows;
  Level *levels; // at the first sorted cell of a level that is looked up
  double *row_values;

  __device__ __forceinline__ double value(int32_t index, int64_t row) const {
    const gbt_derived *column = &learning.columns[index];
    return gbt_is_looked_up(column) ? row_values[places[index] * learning.codes.rows + row]
                                    : gbt_computed_value(column, &learning.codes, row);
  }

  __device__ __forceinline__ double *means(int32_t index) const {
    return const_cast<double *>(learning.columns[index].operands[1]);
  }
};

__global__ void __launch_bounds__(THREADS) list_cells(const Columns all) {
  const gbt_codes &codes = all.learning.codes;
  for (int64_t cell = grid_thread(); cell < all.cells; cell += grid_threads()) {
    const int64_t place = cell / codes.rows, row = cell % codes.rows;
    const gbt_derived *column = &all.learning.columns[all.with_levels[place]];
    all.unsorted_keys[cell] = place << 32 | gbt_level_key(column, &codes, row);
    all.unsorted_rows[cell] = static_cast<int32_t>(row);
    all.levels[cell] = {};
  }
}

// By a warp. Adds the rows `row_at(0)`, `row_at(1)` and so on, up to the first that is GBT_NONE.
// Each lane gets the sums of the fold of its number.
template <class RowAt>
__device__ __forceinline__ gbt_level_sums add_in_order(const gbt_learning &learning, int32_t index,
                                                       RowAt row_at) {
  const int32_t lane = threadIdx.x % WARP;
  gbt_level_sums sums = {};
  for (int64_t first = 0, count = WARP; count == WARP; first += WARP) {
    const int32_t row = row_at(first + lane);
    const gbt_level_term own =
        row == GBT_NONE ? gbt_level_term{} : gbt_column_term(&learning, index, row);
    count = __popc(__ballot_sync(ALL_LANES, row != GBT_NONE));
    for (int32_t k = 0; k < count; k++) {
      const gbt_level_term term = {__shfl_sync(ALL_LANES, own.g, k),
                                   __shfl_sync(ALL_LANES, own.h, k),
                                   __shfl_sync(ALL_LANES, own.fold, k)};
      if (term.fold == lane) gbt_add_level_term(&sums, term);
    }
  }
  return sums;
}

// A warp to a column. Every level of "within" starts with the mean of all rows.
__global__ void __launch_bounds__(WARP) start_means(const Columns all) {
  const gbt_learning &learning = all.learning;
  const gbt_derived &column = learning.columns[blockIdx.x];
  if (column.kind != GBT_WITHIN) return;
  const gbt_level_sums sums = add_in_order(learning, blockIdx.x, [&](int64_t row) {
    return row < learning.codes.rows ? static_cast<int32_t>(row) : GBT_NONE;
  });
  const double mean = __shfl_sync(ALL_LANES, gbt_weighted_mean(sums), 0);
  for (int32_t i = threadIdx.x; i < learning.codes.features[column.sources[1]].bins; i += WARP)
    all.means(blockIdx.x)[i] = mean;
}

// By a warp, for the level whose sorted cells start at `first`.
__device__ __forceinline__ void learn_level(const Columns &all, int64_t first) {
  __shared__ gbt_level_sums sums_of_warp[WARPS][WARP];
  __shared__ double values_of_warp[WARPS][WARP];
  gbt_level_sums *by_fold = sums_of_warp[threadIdx.x / WARP];
  double *values = values_of_warp[threadIdx.x / WARP];
  const gbt_learning &learning = all.learning;
  const uint64_t key = all.keys[first];
  const int32_t lane = threadIdx.x % WARP, index = all.with_levels[key >> 32];
  const auto row_at = [&](int64_t i) {
    return first + i < all.cells && all.keys[first + i] == key ? all.rows[first + i] : GBT_NONE;
  };
  const gbt_level_sums sums = add_in_order(learning, index, row_at);
  if (learning.columns[index].kind == GBT_WITHIN) {
    if (lane == 0 && sums.rows > 0)
      all.means(index)[static_cast<uint32_t>(key)] = gbt_weighted_mean(sums);
    return;
  }
  __syncwarp();
  by_fold[lane] = sums;
  __syncwarp();
  if (lane <= learning.folds) values[lane] = gbt_level_value(&learning, index, by_fold, lane);
  __syncwarp();
  double *row_values = all.row_values + (key >> 32) * learning.codes.rows;
  for (int64_t i = lane, row; (row = row_at(i)) != GBT_NONE; i += WARP)
    row_values[row] = values[gbt_inner_fold(&learning, row)];
  if (lane == 0) all.levels[first] = {key, values[learning.folds]};
}

// A warp learns the levels that start among its cells.
__global__ void __launch_bounds__(THREADS) learn_levels(const Columns all) {
  const int32_t lane = threadIdx.x % WARP;
  for (int64_t cell = grid_thread(); cell - lane < all.cells; cell += grid_threads()) {
    const bool starts = cell < all.cells && (cell == 0 || all.keys[cell] != all.keys[cell - 1]);
    for (uint32_t lanes = __ballot_sync(ALL_LANES, starts); lanes; lanes &= lanes - 1)
      learn_level(all, cell - lane + first_lane(lanes));
  }
}

} // namespace

#endif
