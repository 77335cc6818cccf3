// Histograms of the sparse features, and of the wide ones that no narrow group holds. Those are
// summed in groups that fit in shared memory together. Where bins far outnumber rows, cells go
// straight to the histogram.
#include "gbt/cuda/wide_bins.cuh"

namespace {

constexpr int32_t ROWS_IN_FLIGHT = 4, LANES_PER_SPARSE_ROW = 8;

__device__ __forceinline__ gbt_pair whole_pair(const State &state, int32_t output, int32_t row) {
  const int2 low = state.plane(output, 0)[row];
  if (!state.growth.tree_params[output].scale.wide) return {low.x, low.y};
  const int2 high = state.plane(output, 1)[row];
  const int64_t unit = int64_t{1} << PLANE_BITS;
  return {low.x + high.x * unit, low.y + high.y * unit};
}

__device__ __forceinline__ void add_to_bin(gbt_histogram histogram, int32_t bin, gbt_pair pair) {
  if (pair.g != 0) atomic_add(&histogram.sums[bin].g, pair.g);
  atomic_add(&histogram.sums[bin].h, pair.h);
  if (histogram.counts) atomicAdd(&histogram.counts[bin], 1);
}

// Calls `add(bin, value)` for each cell of the listed rows, with the `value_of(row)`.
template <class ValueOf, class Add>
__device__ __forceinline__ void for_each_cell(const State &state, const WideGroup &group,
                                              int32_t output, const int32_t *list, int32_t count,
                                              ValueOf value_of, Add add) {
  for (int64_t i = threadIdx.x; i < count; i += ROWS_IN_FLIGHT * SUM_THREADS) {
    int32_t rows[ROWS_IN_FLIGHT];
    decltype(value_of(0)) values[ROWS_IN_FLIGHT];
#pragma unroll
    for (int32_t k = 0; k < ROWS_IN_FLIGHT; k++) {
      rows[k] = list[esp_min(i + k * SUM_THREADS, count - 1)];
      values[k] = value_of(rows[k]);
    }
    for (int32_t place = group.first; place < group.first + group.count; place++) {
      if (!gbt_tree_uses(&state.growth, output, state.order[place])) continue;
      const gbt_feature feature = state.growth.features[state.order[place]];
      const uint8_t *column = state.codes.dense + feature.column * state.codes.stride;
      int32_t codes[ROWS_IN_FLIGHT];
#pragma unroll
      for (int32_t k = 0; k < ROWS_IN_FLIGHT; k++) {
        codes[k] = static_cast<int32_t>(gbt_dense_code(column, feature.width, rows[k]));
      }
#pragma unroll
      for (int32_t k = 0; k < ROWS_IN_FLIGHT; k++) {
        if (i + k * SUM_THREADS < count) add(feature.first_bin + codes[k], values[k]);
      }
    }
  }
}

__device__ __forceinline__ void sum_in_shared(const State &state, const WideGroup &group,
                                              const Piece &piece, gbt_histogram histogram) {
  const WideBins shared = {reinterpret_cast<uint32_t *>(dynamic_shared), group.first_bin,
                           group.bins};
  const auto add = [&](const int32_t *list, int32_t count, int32_t plane) {
    const int2 *pairs = state.plane(piece.output, plane);
    for_each_cell(
        state, group, piece.output, list, count, [&](int32_t row) { return pairs[row]; },
        [&](int32_t bin, int2 pair) { shared.add(bin, pair, histogram.counts && plane == 0); });
  };
  for_each_flush(state, piece, add, [&](int32_t plane) { shared.flush(histogram, plane); });
}

__global__ void __launch_bounds__(SUM_THREADS) sum_wide(const State state) {
  const int32_t words = state.wide_group_bins * (LIMBS + state.capacity.counts_rows);
  for_each_piece(state, state.wide_group_count, words, [&](const Piece &piece) {
    const WideGroup group = state.wide_groups[piece.part];
    const gbt_histogram histogram = gbt_slot(&state.growth, piece.slot, 0);
    if (group.bins <= state.wide_group_bins && group.bins <= int64_t{piece.rows} * group.count) {
      sum_in_shared(state, group, piece, histogram);
      return;
    }
    for_each_cell(
        state, group, piece.output, state.row_lists + piece.first, piece.rows,
        [&](int32_t row) { return whole_pair(state, piece.output, row); },
        [&](int32_t bin, gbt_pair pair) { add_to_bin(histogram, bin, pair); });
  });
}

// Leaves each feature's zero bin empty; the search finds it by subtraction.
__global__ void __launch_bounds__(SUM_THREADS) sum_sparse(const State state) {
  for_each_piece(state, 1, 0, [&](const Piece &piece) {
    const gbt_histogram histogram = gbt_slot(&state.growth, piece.slot, 0);
    for (int64_t i = threadIdx.x / LANES_PER_SPARSE_ROW; i < piece.rows;
         i += SUM_THREADS / LANES_PER_SPARSE_ROW) {
      const int32_t row = state.row_lists[piece.first + i];
      const gbt_pair pair = whole_pair(state, piece.output, row);
      const int64_t begin = state.codes.row_starts[row], end = state.codes.row_starts[row + 1];
      for (int64_t at = begin + threadIdx.x % LANES_PER_SPARSE_ROW; at < end;
           at += LANES_PER_SPARSE_ROW) {
        add_to_bin(histogram, state.codes.entries[at], pair);
      }
    }
  });
}

} // namespace

void gbt_cuda_lay_out_wide(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  const gbt_layout &layout = workspace.table->layout;
  WideGroup *wide_groups = ESP_NEW(workspace.gpu.context, WideGroup, layout.wide);
  if (!wide_groups) return;
  const int32_t fitting =
      (workspace.gpu.shared_bytes - STATIC_SHARED_BYTES) / 4 / words_per_bin(state);
  state.wide_group_count = state.wide_group_bins = 0;
  for (int32_t place = layout.narrow + state.groups.wide; place < layout.narrow + layout.wide;
       place++) {
    const gbt_feature &feature = layout.features[layout.order[place]];
    if (state.wide_group_count == 0 ||
        wide_groups[state.wide_group_count - 1].bins + feature.bins > fitting) {
      wide_groups[state.wide_group_count++] = {place, 0, feature.first_bin, 0};
    }
    WideGroup &group = wide_groups[state.wide_group_count - 1];
    group.count++;
    group.bins += feature.bins;
    if (group.bins <= fitting && group.bins > state.wide_group_bins)
      state.wide_group_bins = group.bins;
  }
  state.wide_groups = arena.clone(wide_groups, state.wide_group_count);
}

void gbt_cuda_sum_wide(const Workspace &workspace) {
  const State &state = workspace.state;
  const uint32_t blocks = workspace.gpu.multiprocessors;
  const size_t bytes =
      sizeof(uint4) * esp_ceil_div(state.wide_group_bins * words_per_bin(state), 4);
  if (state.wide_group_count > 0)
    workspace.gpu.launch(sum_wide, {blocks, SUM_THREADS, bytes}, state);
  if (state.codes.row_starts) workspace.gpu.launch(sum_sparse, {blocks, SUM_THREADS}, state);
}
