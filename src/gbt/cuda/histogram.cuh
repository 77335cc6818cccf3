// How the histogram kernels share out their work, and the format of their sums.
//
// Shared memory adds quickly only in 32 bits. So g and h are each cut into two 16-bit limbs, and a
// block flushes them to the 64-bit histogram before a word can wrap.
#ifndef ESP_GBT_CUDA_HISTOGRAM_CUH
#define ESP_GBT_CUDA_HISTOGRAM_CUH

#include "gbt/cuda/state.cuh"

constexpr int32_t SUM_THREADS = 1024, LIMB_BITS = 16, LIMBS = 4, ROWS_PER_FLUSH = 1 << LIMB_BITS;

// The limbs are the low and high half of g, then of h.
static __device__ __forceinline__ uint32_t limb_of(int2 pair, int32_t limb) {
  const int32_t value = limb & 2 ? pair.y : pair.x;
  return limb & 1 ? value >> LIMB_BITS : value & (ROWS_PER_FLUSH - 1);
}

static __device__ __forceinline__ int64_t join_limbs(uint32_t low, uint32_t high, int32_t plane) {
  const int64_t sum = low + int64_t{static_cast<int32_t>(high)} * ROWS_PER_FLUSH;
  return plane ? sum * (int64_t{1} << PLANE_BITS) : sum;
}

static __device__ __forceinline__ bool sums_whole(const State &state,
                                                  const gbt_expansion &expansion) {
  return expansion.total_rows <= state.whole_rows;
}

// Hands an expansion whose rows are counted on to the histogram kernels.
static __device__ __forceinline__ void queue_histograms(const State &state,
                                                        const gbt_expansion &expansion) {
  gbt_fill_nodes(&state.growth, &expansion);
  for (int32_t which = 0; which < gbt_summed_nodes(&expansion); which++) {
    const bool right = gbt_expansion_node(&expansion, which) != expansion.first;
    const int32_t rows = right ? expansion.rows[1] : expansion.rows[0];
    const int64_t list = gbt_row_list(expansion.output, expansion.depth, state.codes.rows);
    state.histogram_tasks.append({list + expansion.begin + (right ? expansion.rows[0] : 0), rows,
                                  expansion.output, which ? expansion.slots[1] : expansion.slots[0],
                                  sums_whole(state, expansion)},
                                 int64_t{rows} + TASK_OVERHEAD);
  }
}

// Some of a task's rows, and one of its sets of features.
struct Piece : HistogramTask {
  int32_t part, planes; // no planes once the block's share is done
};

// A block's share of all tasks' rows. Every task has `parts` sets of features.
struct Share {
  int64_t begin, end;
  int64_t start; // of the next part of the task
  int32_t index, part;

  // By one warp.
  static __device__ __forceinline__ Share of_block(const State &state, int32_t parts) {
    const WorkList<HistogramTask> &list = state.histogram_tasks;
    const int64_t total = list.work() * parts, share = esp_ceil_div(total, gridDim.x);
    const int64_t begin = share * blockIdx.x, end = esp_min(begin + share, total);
    if (begin >= end) return {};
    const int32_t index = list.find(begin / parts);
    const int64_t start = list.starts[index] * parts;
    const int64_t work = int64_t{list.items[index].rows} + TASK_OVERHEAD;
    const auto part = static_cast<int32_t>((begin - start) / work);
    return {begin, end, start + part * work, index, part};
  }

  __device__ __forceinline__ Piece next(const State &state, int32_t parts) {
    while (start < end) {
      Piece piece = {state.histogram_tasks.items[index], part, 0};
      const int64_t first = start, work = int64_t{piece.rows} + TASK_OVERHEAD;
      start += work;
      if (++part == parts) index++, part = 0;
      if (piece.whole) {
        if (first + work / 2 < begin || first + work / 2 >= end) continue;
      } else {
        const int64_t skipped = esp_max(0, begin - first - TASK_OVERHEAD);
        piece.first += skipped;
        piece.rows = static_cast<int32_t>(esp_min(end - first, work) - TASK_OVERHEAD - skipped);
      }
      piece.planes = state.growth.tree_params[piece.output].scale.wide ? 2 : 1;
      if (piece.rows > 0) return piece;
    }
    return {};
  }
};

// Gives each block an equal share of the rows, and calls `sum(piece)` for each piece of it. The
// last warp finds the pieces, a turn ahead. The others first clear so many `words` of shared
// memory.
template <class Sum>
static __device__ __forceinline__ void for_each_piece(const State &state, int32_t parts,
                                                      int32_t words, Sum sum) {
  __shared__ Piece pieces[2];
  __shared__ Share share;
  constexpr int32_t PLANNER = SUM_THREADS - WARP;
  if (threadIdx.x >= PLANNER) {
    Share first = Share::of_block(state, parts);
    if (threadIdx.x == PLANNER) pieces[0] = first.next(state, parts), share = first;
  } else {
    for (int32_t i = threadIdx.x; 4 * i < words; i += PLANNER) dynamic_shared[i] = {};
  }
  for (int32_t turn = 0;; turn ^= 1) {
    __syncthreads();
    if (pieces[turn].planes == 0) return;
    if (threadIdx.x == PLANNER) pieces[turn ^ 1] = share.next(state, parts);
    __syncwarp();
    sum(pieces[turn]);
  }
}

// Calls `add(rows, count, plane)` and then `flush(plane)` until the piece is summed.
template <class Add, class Flush>
static __device__ __forceinline__ void for_each_flush(const State &state, const Piece &piece,
                                                      Add add, Flush flush) {
  for (int32_t plane = 0; plane < piece.planes; plane++) {
    for (int64_t done = 0; done < piece.rows; done += ROWS_PER_FLUSH) {
      if (plane > 0 || done > 0) __syncthreads();
      add(state.row_lists + piece.first + done,
          static_cast<int32_t>(esp_min(ROWS_PER_FLUSH, piece.rows - done)), plane);
      __syncthreads();
      flush(plane);
    }
  }
}

static inline int32_t words_per_bin(const State &state) {
  return LIMBS + state.capacity.counts_rows;
}

#endif
