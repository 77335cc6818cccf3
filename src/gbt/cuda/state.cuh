// A booster's workspace on the card. Each step of gbt/tree/grow.h is in the file of its name.
//
// Every count that shapes a step lives on the card, so the launches of a round are the same
// whatever the trees turn out to be, and the host queues many rounds without waiting.
//
// The large arrays are an arena's scratch memory. Nothing in them outlasts the collection of the
// trees, so boosters take turns with the same bytes.
#ifndef ESP_GBT_CUDA_STATE_CUH
#define ESP_GBT_CUDA_STATE_CUH

#include "cuda/arena.cuh"
#include "cuda/graph.cuh"
#include "cuda/work_list.cuh"
#include "gbt/cuda/evaluation.cuh"
#include "gbt/loss/cox.h"
#include "gbt/loss/lambdarank.h"
#include "gbt/steps.h"
#include "gbt/tree/projection.h"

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

// Of one tree under max_leaves; see best_first.cuh.
struct BestFirstCounts {
  int32_t opened, placed;
  int32_t splits, earlier_splits; // so far, and before this step
  int32_t first_waiting;          // the least place of a node that is not yet split
};

// A node whose histogram is to be summed from its rows.
struct HistogramTask {
  int64_t first; // in the row lists
  int32_t rows, output, slot;
  // Whether one block sums it, and so can write narrow features to a slot that is not cleared. As a
  // word, it leaves no padding to be copied unwritten.
  int32_t whole;
};

// What starting and flushing a histogram costs, in rows.
constexpr int32_t TASK_OVERHEAD = 2048;

// The codes as histogram_narrow.cu reads them: group by group, row by row.
struct Groups {
  uint8_t *codes;
  int32_t width;           // the narrow features in a group
  int32_t wide, wide_bins; // the first wide features, which a single group may hold too
  int64_t row_bytes;       // of all groups
};

// Wide features that one block sums together.
struct WideGroup {
  int32_t first, count; // in the layout's order
  int32_t first_bin, bins;
};

// The best splits that a search kernel found. It divides a node's features into as many parts as
// keep the card busy, and leaves a split for each node and part.
struct Candidates {
  static constexpr int32_t ITEMS_PER_BLOCK = 4;

  gbt_split *splits;
  int32_t features, large_parts; // the most parts that are each worth a block's second turn
  int32_t blocks;

  // An item for each block, or several that even out their sizes.
  __host__ __device__ __forceinline__ int32_t parts(int32_t nodes) const {
    const int32_t each = blocks / max(nodes, 1);
    const int32_t several = (ITEMS_PER_BLOCK * blocks + nodes - 1) / max(nodes, 1);
    return min(features, max(max(each, 1), min(several, large_parts)));
  }
};

// The rows' pairs lie in two arrays, or planes, of 32-bit halves: a value is low + 2^PLANE_BITS *
// high. The narrow format needs only the first plane.
constexpr int32_t PLANE_BITS = GBT_NARROW_BITS;

ESP_INLINE int2 plane_of(gbt_pair pair, bool wide, bool high) {
  const int64_t mask = wide && !high ? (int64_t{1} << PLANE_BITS) - 1 : -1;
  const int32_t shift = high ? PLANE_BITS : 0;
  return make_int2(static_cast<int32_t>(pair.g >> shift & mask),
                   static_cast<int32_t>(pair.h >> shift & mask));
}

// The argument of every kernel. All pointers are to the card's memory.
struct State {
  gbt_growth growth;
  gbt_codes codes; // of a streamed table, those of one block, or none
  int64_t rows;    // in the table
  int32_t first_row, all_rows;
  gbt_outcome outcome;
  gbt_objective objective;
  gbt_capacity capacity;
  GrownCounts *grown;
  Progress *progress;
  int64_t level_word_room;

  // For each output and row:
  double *scores;
  gbt_gradient *gradients;
  int2 *planes;       // of g and h
  int32_t *row_lists; // of a streamed table, one list for the rows of a block
  int32_t *row_nodes; // of a streamed table: the row's node, inverted if it is not sampled

  // For each output:
  gbt_exponents *exponents;
  gbt_gradient *importance_factors;
  gbt_pair *totals;
  int64_t *sampled_rows;
  int32_t *columns; // the features that its tree uses, by rank
  BestFirstCounts *best_first;

  uint32_t *buckets;
  int32_t *open, *gaps, *free_slots;
  int32_t *block_rows, *list_ends; // of a streamed table, for each new node of a step
  int32_t most_rows_ahead;         // the largest node that may be split before its place is final
  WorkList<gbt_expansion> expansions;      // work in tiles of rows
  WorkList<gbt_expansion> next_expansions; // only if nodes are split as soon as they are opened
  int32_t uncounted_depth;                 // whose rows the update counts, or GBT_NONE
  WorkList<HistogramTask> histogram_tasks; // work in rows

  const int32_t *order;
  int32_t narrow, narrow_bins;
  int32_t whole_rows; // the largest expansion whose nodes are summed whole
  Groups groups;
  const WideGroup *wide_groups;
  int32_t wide_group_count, wide_group_bins; // the bins that fit in shared memory

  Candidates plain, sorted;
  const int32_t *sorted_features;
  int32_t sorted_count;
  int32_t sort_room, most_levels; // in shared memory, and in a block's part of `sort_spill`
  gbt_ranked_level *sort_spill;

  __device__ __forceinline__ int2 *plane(int32_t output, int32_t which) const {
    return planes + (2 * static_cast<int64_t>(output) + which) * rows;
  }

  bool leaves_rows_out() const {
    return growth.params.subsample < 1 || outcome.weights;
  }

  // From `row_nodes`. Under max_leaves the row may have gone on below a split that was undone.
  __device__ __forceinline__ int32_t kept_leaf(int64_t cell) const {
    int32_t leaf = max(row_nodes[cell], ~row_nodes[cell]);
    for (int32_t at = leaf; growth.params.max_leaves > 0 && at != GBT_NONE;
         at = growth.nodes[at].parent) {
      if (growth.trees.routes[at].left == at) leaf = at;
    }
    return leaf;
  }
};

// For a booster with linear leaves; see linear.cu.
struct LinearLeaves {
  gbt_linear linear;
  gbt_unbinned unbinned, evaluated; // of the table, and of a separate one that is evaluated
  gbt_lines lines;
  gbt_line_sums *sums; // for each node of a round, and each copy
  int32_t copies;
};

// Of a booster whose tree has a vector in each leaf; see vector_leaves.cu.
struct VectorLeaves {
  int32_t outputs;
  gbt_gradient *gradients; // for each output and row
  int32_t *leaves;         // for each row

  // For each output:
  double *direction;
  gbt_tops *tops;
  gbt_gradient *factors;
  int32_t *roots;

  // For each node of the copies:
  gbt_route *routes;
  double *values;
  gbt_pair *sums;
  gbt_node *nodes; // only for a refit, as are the counts
  GrownCounts *counts;
};

class Stream;

// On the host.
struct Workspace {
  Gpu gpu;
  const gbt_table *table;
  gbt_booster *booster;
  bool side_by_side; // whether one block runs it; see block/round.cuh
  bool streamed;     // whether its table passes through the card; see stream.cuh
  bool sorts_levels; // of any feature
  Stream *stream;
  int64_t rows_at_once; // those of the table, or of a block if it is streamed
  int64_t log_bytes;
  State state;
  const Graph *growing; // the launches of grow(); NULL where their number is not known in advance
  Evaluation evaluation;
  gbt_refit refit;
  LinearLeaves linear;
  VectorLeaves vectors;
  gbt_cox cox;
  gbt_risk_sets risk_sets;
  gbt_queries queries;
};

static inline Workspace &workspace_of(const gbt_booster *booster) {
  return *static_cast<Workspace *>(booster->workspace);
}

// Each step has a function that queues its kernels, and may have one that lays out its memory.

// Without its offsets, which the scores hold.
gbt_outcome gbt_cuda_clone_outcome(Arena &arena, const gbt_objective &objective,
                                   const gbt_outcome &outcome);
void gbt_cuda_lay_out_gradient(Workspace &workspace, Arena &arena);
void gbt_cuda_gradient(const Workspace &workspace);
bool gbt_cuda_gradient_draws(const Workspace &workspace); // whether it is also the stage GBT_DRAW

// The joint losses that have kernels.
void gbt_cuda_lay_out_cox(Workspace &workspace, Arena &arena);
void gbt_cuda_cox_gradient(const Workspace &workspace);
void gbt_cuda_lay_out_risk_sets(Workspace &workspace, Arena &arena, const gbt_risk_sets &host);
void gbt_cuda_risk_gradient(const Workspace &workspace);
void gbt_cuda_lay_out_lambdarank(Workspace &workspace, Arena &arena);
void gbt_cuda_lambdarank_gradient(const Workspace &workspace);

// Draws the round's rows, and sets the planes, the roots' row lists and the trees' parameters.
void gbt_cuda_lay_out_sample(Workspace &workspace, Arena &arena);
void gbt_cuda_sample(const Workspace &workspace);
void gbt_cuda_sample_stage(const Workspace &workspace, gbt_stage stage);

// `start_trees` plans the roots of some of a round's trees. `grow` queues all steps of all of them.
void gbt_cuda_lay_out_grow(Workspace &workspace, Arena &arena);
void gbt_cuda_start_trees(const Workspace &workspace, int32_t first_output, int32_t trees);
bool gbt_cuda_may_record(const Workspace &workspace);
void gbt_cuda_record_grow(Workspace &workspace);
void gbt_cuda_grow(const Workspace &workspace);

// The partition also clears the slots of the step's histograms.
void gbt_cuda_partition(const Workspace &workspace);
void gbt_cuda_clear_slots(const Workspace &workspace);

// For a streamed table. A pass is the partition and, if it `sums`, the histograms. Adding leaves is
// the update.
int64_t gbt_cuda_block_row_bytes(const Workspace &workspace);
void gbt_cuda_lay_out_row_nodes(Workspace &workspace, Arena &arena);
void gbt_cuda_pass_over_stream(const Workspace &workspace, int32_t first_output, int32_t trees,
                               bool sums);
void gbt_cuda_add_leaves(const Workspace &workspace);

// The histograms of the narrow features. The boosters of a set read one copy of their codes, in
// groups as wide as the least that any of them asks for.
int32_t gbt_cuda_group_width(const Workspace &workspace);
Groups gbt_cuda_plan_groups(const Gpu &gpu, const gbt_layout &layout, int32_t width);
void gbt_cuda_use_groups(Workspace &workspace, const Groups &groups);
void gbt_cuda_pack_groups(const Workspace &workspace);
void gbt_cuda_sum_narrow(const Workspace &workspace);

// The histograms of the wide and the sparse features.
void gbt_cuda_lay_out_wide(Workspace &workspace, Arena &arena);
void gbt_cuda_sum_wide(const Workspace &workspace);

// The first two functions serve factors of more bins than a warp sorts, and the next two all other
// features.
constexpr int32_t MOST_BINS_SORTED_BY_WARP = 128;
void gbt_cuda_lay_out_sorted_search(Workspace &workspace, Arena &arena);
void gbt_cuda_search_sorted(const Workspace &workspace);
void gbt_cuda_lay_out_search(Workspace &workspace, Arena &arena);
void gbt_cuda_search(const Workspace &workspace);

void gbt_cuda_lay_out_refit(Workspace &workspace, Arena &arena);
void gbt_cuda_refit(const Workspace &workspace);

// The boosters of a set read one copy of the table's unbinned numbers, if any of them has lines.
gbt_unbinned gbt_cuda_lay_out_unbinned(const gbt_booster *boosters, int32_t count, Arena &arena);
void gbt_cuda_lay_out_linear(Workspace &workspace, Arena &arena);
void gbt_cuda_fit_lines(const Workspace &workspace);

// The first function is for the round that has just grown, and the second for any in its place.
void gbt_cuda_update(const Workspace &workspace);
void gbt_cuda_add_round(const Workspace &workspace);
bool gbt_cuda_update_counts_rows(const Workspace &workspace);

void gbt_cuda_lay_out_evaluate(Workspace &workspace, Arena &arena);
void gbt_cuda_evaluate(Workspace &workspace);

extern const gbt_steps gbt_cuda_steps;

// After the refit's memory, which it replaces with that for every output.
void gbt_cuda_lay_out_vector_leaves(Workspace &workspace, Arena &arena);
extern const gbt_vector_steps gbt_cuda_vector_steps;

// Shared memory that kernels keep back for their static variables.
constexpr int32_t STATIC_SHARED_BYTES = 4096;

#endif
