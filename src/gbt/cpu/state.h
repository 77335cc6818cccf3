// The CPU engine's state, shared by its steps. grow.h describes the steps.
#ifndef ESP_GBT_CPU_STATE_H
#define ESP_GBT_CPU_STATE_H

#include "base/threads.h"
#include "gbt/backend.h"

enum {
  GBT_GROUP_BYTES = 32,
  GBT_GROUP_BINS = 256 * GBT_GROUP_BYTES,
  GBT_GATHER_ROWS = 1024,
  GBT_CHUNK_ROWS = 8192
};

// A pair as one vector, so that adding it is one instruction.
typedef int64_t gbt_packed_pair __attribute__((vector_size(16), may_alias));

// Features whose histograms one task builds and searches while they are in its cache: dense ones
// with up to GBT_GROUP_BYTES of codes and GBT_GROUP_BINS together, a single one with more bins, or
// a run of sparse ones.
typedef struct {
  const int32_t *features;
  int32_t count;
  int32_t first_bin, bins;
  bool has_factor;
  // Dense codes row by row, so that a row costs one cache line.
  uint8_t *codes;
  int32_t row_bytes; // 0 if sparse
  uint8_t offsets[GBT_GROUP_BYTES];
} gbt_group;

// Some rows of one tree, and the histogram of one group to add them to.
typedef struct {
  const gbt_group *group;
  const gbt_pair *pairs;
  const int32_t *rows;
  int32_t count, output;
  gbt_histogram histogram;
} gbt_histogram_task;

// One thread's sums of a group, for a large node that several threads share. They take its rows a
// block at a time, so that they end together however their speeds differ.
typedef struct gbt_partial {
  int32_t node, group, blocks;
  int32_t blocks_taken; // counted in the first partial of the node and group
  struct gbt_partial *first;
  gbt_histogram histogram;
} gbt_partial;

// One thread's memory.
typedef struct {
  gbt_exponents *exponents; // two for each output
  gbt_pair *totals;         // for each output
  uint32_t buckets[GBT_BUCKETS];
  int32_t sides[2][GBT_CHUNK_ROWS];
  bool goes_left[GBT_CHUNK_ROWS];
  gbt_pair gathered_pairs[GBT_GATHER_ROWS];
  uint8_t gathered_codes[GBT_GATHER_ROWS * GBT_GROUP_BYTES];
  gbt_histogram histograms[2]; // of a group, for nodes that do not keep theirs
  // As long as the longest feature:
  gbt_pair *below;
  int32_t *below_rows;
  double *scores;
  gbt_ranked_level *levels;
} gbt_scratch;

typedef struct {
  gbt_engine engine;
  esp_context *context;
  const gbt_task *task;
  gbt_capacity capacity;
  gbt_growth growth;
  gbt_scratch *scratch;
  int32_t round;
  uint32_t faults;

  // For each output and row:
  double *scores;
  gbt_gradient *gradients;
  gbt_pair *pairs;
  int32_t *row_lists;
  double *watched_scores; // of separate watched rows

  int32_t sampled_rows;
  gbt_exponents *exponents; // two for each output
  gbt_pair *totals;         // as GBT_QUANTISE leaves them
  gbt_gradient *importance_factors;
  gbt_sampler sampler;

  gbt_group *groups;
  int32_t group_count;
  gbt_partial *partials;
  int32_t partial_count, most_partials, partial_bins;
  gbt_histogram partial_pool;
  int32_t least_kept_rows; // in a smaller node, summing both children costs less than subtracting
  bool bins_in_pool;       // whether every histogram goes there, as those that travel must

  esp_vector *nodes, *routes, *values, *level_sets;
  esp_vector *open; // nodes with a split that waits its turn, from `next_open` on
  int64_t next_open;
  int32_t *leaves; // for each output
  int32_t *free_slots, free_count, kept_count;
  gbt_expansion *expansions;
  int32_t expansion_count;
  int32_t *first_chunks; // of each expansion's rows in the partition
  gbt_split *best;       // for each expansion, group and node of the expansion
} gbt_cpu;

static inline int32_t *gbt_cpu_rows(const gbt_cpu *cpu, int32_t output, int32_t depth) {
  return cpu->row_lists + gbt_row_list(output, depth, cpu->task->data.rows);
}

static inline gbt_split *gbt_cpu_best(const gbt_cpu *cpu, int64_t expansion, int32_t group) {
  return cpu->best + 2 * (expansion * cpu->group_count + group);
}

static inline bool gbt_cpu_keeps_histogram(const gbt_cpu *cpu, const gbt_node *node) {
  return node->depth + 1 < cpu->growth.params.max_depth && node->rows >= cpu->least_kept_rows;
}

// Runs a task for every GBT_CHUNK_ROWS rows of the table. An interrupt may cut a long pass short.
static inline void gbt_cpu_each_chunk(gbt_cpu *cpu, esp_task *task) {
  const int64_t rows = cpu->task->data.rows, chunks = esp_ceil_div(rows, GBT_CHUNK_ROWS);
  const double cells = (double)rows * cpu->task->objective.outputs;
  if (cells < 1e7) {
    esp_parallel(cpu->context, chunks, 2 * cells, task, cpu);
  } else if (esp_poll(cpu->context, ESP_NO_PROGRESS)) {
    esp_parallel_polled(cpu->context, chunks, 10 * cells / (double)chunks, task, cpu);
  }
}

// derive.c
void gbt_cpu_derive(gbt_cpu *cpu);

// sample.c: draws the round's rows, and sets `pairs`, `totals` and the trees' tree_params.
bool gbt_cpu_sample(gbt_cpu *cpu);
void gbt_cpu_sample_stage(gbt_cpu *cpu, gbt_stage stage, const void *before, void *after);

// groups.c
bool gbt_cpu_make_groups(gbt_cpu *cpu);

// grow.c
bool gbt_cpu_grow(gbt_cpu *cpu);

// partition.c
void gbt_cpu_partition(gbt_cpu *cpu);

// add_rows.c
void gbt_cpu_add_rows(const gbt_cpu *cpu, const gbt_histogram_task *sum, gbt_scratch *scratch);

// histogram.c: first the partials of large nodes, for the whole batch; then one expansion's group,
// whose bins it points `histograms` to, the smaller node's first.
void gbt_cpu_sum_partials(gbt_cpu *cpu);
void gbt_cpu_histograms(const gbt_cpu *cpu, const gbt_expansion *expansion, int32_t group,
                        gbt_scratch *scratch, gbt_histogram histograms[2]);

// search.c
gbt_split gbt_cpu_search(const gbt_cpu *cpu, const gbt_node *node, const gbt_group *group,
                         gbt_histogram bins, gbt_scratch *scratch);

// advance.c: adds the round's trees to the training rows' scores.
bool gbt_cpu_advance(gbt_cpu *cpu);

// ../cluster/engine.c: the workers' part. The first replaces a stage's counts with theirs; the
// second counts the expansions' rows, and fills the slots of the summed nodes.
bool gbt_cluster_sample(const gbt_cpu *cpu, gbt_stage stage, const void *before, void *after);
bool gbt_cluster_fill_jobs(gbt_cpu *cpu);

#endif
