// The CUDA engine's state, shared by its steps. gbt/grow.h describes the steps.
//
// Every count that shapes a step lives on the card, so the launches of a round are the same
// whatever the trees turn out to be, and the host queues many rounds without waiting.
#ifndef ESP_GBT_CUDA_STATE_CUH
#define ESP_GBT_CUDA_STATE_CUH

#include "cuda/arena.cuh"
#include "cuda/work_list.cuh"
#include "gbt/backend.h"

// What has been grown since the host last collected it.
struct GrownCounts {
  int32_t nodes;
  uint32_t faults;
  int64_t level_words;
};

struct Progress {
  int32_t round;
  int32_t opened, next_open; // the queue of nodes whose split waits its turn
  int32_t free_slots, kept_slots;
  uint32_t finished_blocks;
};

// A node whose histogram is to be summed from its rows.
struct HistogramTask {
  int64_t first; // in the row lists
  int32_t rows, output, slot;
  bool whole; // one block sums it, and so can write narrow features to a slot that is not cleared
};

// What starting and flushing a histogram costs, in rows.
constexpr int32_t TASK_OVERHEAD = 1024;

// Wide features that one block sums together.
struct WideGroup {
  int32_t first, count; // in the layout's order
  int32_t first_bin, bins;
};

// The best splits that a search kernel found. It divides a node's features into as many parts as
// keep the card busy, and leaves a split for each node and part.
struct Candidates {
  gbt_split *splits;
  int32_t most_parts, wanted_items;

  __device__ __forceinline__ int32_t parts(int32_t nodes) const {
    return min(most_parts, (wanted_items + nodes - 1) / max(nodes, 1));
  }
};

// A fixed-point value is low + 2^PLANE_BITS * high. Narrow values need only the first plane.
constexpr int32_t PLANE_BITS = GBT_NARROW_BITS;

// The argument of every kernel. All pointers are to the card's memory.
struct State {
  gbt_growth growth;
  gbt_codes data;
  gbt_outcome outcome;
  gbt_objective objective;
  gbt_capacity capacity;
  GrownCounts *grown;
  Progress *progress;
  int64_t level_word_room;

  // For each output and row:
  double *scores;
  gbt_gradient *gradients;
  int2 *planes; // of g and h
  int32_t *row_lists;

  // For each output:
  gbt_exponents *exponents;
  gbt_gradient *importance_factors;
  gbt_pair *totals;
  int64_t *sampled_rows;
  int32_t *columns; // the features that its tree uses, by rank
  int32_t *leaves;

  uint32_t *buckets;
  int32_t *open, *free_slots;
  WorkList<gbt_expansion> expansions;      // work in tiles of rows
  WorkList<HistogramTask> histogram_tasks; // work in rows

  const int32_t *order;
  int32_t narrow, narrow_bins;
  int32_t whole_rows;   // the largest expansion whose nodes are summed whole
  uint8_t *group_codes; // the narrow codes again: group by group, row by row
  const WideGroup *wide_groups;
  int32_t wide_group_count, wide_group_bins; // the bins that fit in shared memory

  Candidates plain, sorted;
  const int32_t *sorted_features;
  int32_t sorted_count;
  int32_t sort_room, most_levels; // in shared memory, and in a block's part of `sort_spill`
  gbt_ranked_level *sort_spill;

  __device__ __forceinline__ int2 *plane(int32_t output, int32_t which) const {
    return planes + (2 * static_cast<int64_t>(output) + which) * data.rows;
  }
};

struct Engine {
  gbt_engine operations;
  Gpu gpu;
  const gbt_task *task;
  State state;
  int32_t group_width;
};

// Each step has a function that queues its kernels, and may have one that claims its memory.

// Without its offsets, which the scores hold.
gbt_outcome gbt_cuda_clone_outcome(Arena &arena, const gbt_objective &objective,
                                   const gbt_outcome &outcome);
void gbt_cuda_derive(const Engine &engine);

// Draws the round's rows, and sets the planes, the roots' row lists and the trees' tree_params.
void gbt_cuda_lay_out_sample(Engine &engine, Arena &arena);
void gbt_cuda_sample(const Engine &engine);
void gbt_cuda_sample_stage(const Engine &engine, gbt_stage stage);

// `start_trees` plans the roots of some outputs' trees; `choose` also plans their next step.
void gbt_cuda_lay_out_plan(Engine &engine, Arena &arena);
void gbt_cuda_start_trees(const Engine &engine, int32_t first_output, int32_t trees);
void gbt_cuda_choose(const Engine &engine, int32_t first_output, int32_t trees);

void gbt_cuda_partition(const Engine &engine);

void gbt_cuda_lay_out_slices(Engine &engine, Arena &arena);
void gbt_cuda_fill_slices(const Engine &engine);
void gbt_cuda_sum_slices(const Engine &engine);

// The histograms of the features that are not narrow.
void gbt_cuda_lay_out_bands(Engine &engine, Arena &arena);
void gbt_cuda_sum_bands(const Engine &engine);

// The first pair serves the factors whose levels are sorted, and the second all other features.
void gbt_cuda_lay_out_sorted_search(Engine &engine, Arena &arena);
void gbt_cuda_search_sorted(const Engine &engine);
void gbt_cuda_lay_out_search(Engine &engine, Arena &arena);
void gbt_cuda_search(const Engine &engine);

// These serve prediction too.
gbt_codes gbt_cuda_clone_data(Arena &arena, const gbt_layout *layout, const gbt_codes *data);
void gbt_cuda_add_trees(const Gpu &gpu, const gbt_trees &trees, const gbt_codes &data,
                        double *scores);

// Shared memory that kernels keep back for their static variables.
constexpr int32_t STATIC_SHARED_BYTES = 4096;

#endif
