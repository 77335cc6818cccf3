// The CPU's workspace: the memory in which a round's rows are sampled, partitioned and summed.
// Nothing in it outlasts the round, so boosters take turns with it. Each step is in the file of its
// name.
#ifndef ESP_GBT_CPU_STATE_H
#define ESP_GBT_CPU_STATE_H

#include "base/threads.h"
#include "gbt/cpu/chunk.h"
#include "gbt/cpu/grow.h"
#include "gbt/cpu/pairs.h"
#include "gbt/steps.h"

enum { GBT_GATHER_ROWS = 512 };

// Some rows of one tree, and the histogram of one group to add them to.
typedef struct {
  const gbt_group *group;
  gbt_row_pairs pairs;
  const int32_t *rows;
  int32_t count, output;
  int64_t *taken; // how many of the rows, by all threads that share them
  gbt_histogram histogram;
} gbt_histogram_task;

typedef struct {
  const int32_t *rows;
  int32_t count;
} gbt_row_block;

// The task's next rows. The block is empty once all are taken.
ESP_INLINE gbt_row_block gbt_take_rows(const gbt_histogram_task *task, int32_t most) {
  const int64_t first =
      esp_min(__atomic_fetch_add(task->taken, most, __ATOMIC_RELAXED), task->count);
  return (gbt_row_block){task->rows + first, (int32_t)esp_min(most, task->count - first)};
}

// A loop with a task for each item and group, which calls gbt_cpu_histogram() for the item's
// ranges. It is quickest if the items with most rows come first.
typedef struct {
  const gbt_range *ranges;
  int32_t items, ranges_per_item;
  double work;
  esp_task *task;
  void *job;
} gbt_histogram_loop;

// The histogram of those rows of a shared node that one thread took.
typedef struct gbt_partial {
  gbt_histogram histogram;
  const struct gbt_partial *next; // of the same sum
} gbt_partial;

// One group's histogram of a shared node. The padding gives what threads write a cache line.
typedef struct {
  _Alignas(64) int64_t taken_rows;
  const gbt_partial *others;
  int32_t threads;
  char after_threads[44];
  gbt_range range;
  const gbt_group *group;
  gbt_histogram total; // the first thread's partial, until the others are added to it
} gbt_shared_sum;

typedef struct {
  gbt_shared_sum *sums; // of the current step
  int32_t count, most;
  gbt_partial *others; // so many for each thread, whose cache then holds them
} gbt_partials;

// A row as histogram_dense.c adds it. A place is twice a bin's number, since an address can scale
// an index by 8 bytes but not by 16.
typedef struct {
  gbt_packed_pair term;
  uint16_t places[GBT_GROUP_BYTES];
} gbt_gathered_row;
_Static_assert(2 * (GBT_GROUP_BINS - 1) <= UINT16_MAX, "A place has 16 bits.");

// Of the pairs that one thread has quantised.
typedef struct {
  gbt_pair total;
  int64_t largest_hessian;
} gbt_tally;

// One thread's memory.
typedef struct {
  gbt_exponents *exponents; // two for each tree
  gbt_tally *tallies;       // for each tree
  int32_t used_partials;    // in this step
  uint32_t buckets[GBT_BUCKETS];
  gbt_gathered_row gathered[GBT_GATHER_ROWS];
  _Alignas(64) int64_t packed[2 * GBT_GROUP_BINS]; // zero between tasks
} gbt_scratch;

typedef struct {
  gbt_grower grower;
  esp_context *context;
  const gbt_table *table;
  const gbt_booster *booster; // whose turn it is
  gbt_rows *rows;             // for refits
  gbt_scratch *scratch;
  int32_t trees;      // in a round
  int32_t chunk_rows; // in the passes over all rows

  // For each tree and row:
  gbt_gradient *gradients;
  gbt_pair *pairs; // see gbt_cpu_pairs()
  int32_t *row_lists;
  uint8_t *goes_left; // the flags of the chunks

  // Only for a tree with a vector in each leaf, whose `gradients` are a projection:
  gbt_gradient *output_gradients; // for each output and row
  int32_t *leaves;                // for each row

  int32_t sampled_rows;
  gbt_exponents *exponents; // two for each tree
  gbt_pair *totals;         // as GBT_QUANTISE yields them
  int64_t *common_hessians; // for each tree: the h of every drawn row, or 0 if they differ
  gbt_gradient *importance_factors;
  gbt_sampler sampler;

  gbt_chunk *chunks;
  uint64_t *expansion_keys; // two for each of a batch, to sort them
  gbt_range *ranges;        // two for each of a batch: the rows to be summed in this step
  gbt_partials partials;

  gbt_lines lines; // of the round, if the booster has them
  esp_vector *line_memory, *term_memory;
} gbt_cpu;

// NULL on failure.
gbt_cpu *gbt_cpu_workspace(esp_context *context, const gbt_groups *groups,
                           const gbt_booster *booster, int64_t pool_bytes);

// Whether a workspace, which may be NULL, can serve this booster too.
bool gbt_cpu_suits(const gbt_cpu *cpu, const gbt_booster *booster, int64_t pool_bytes);

void gbt_cpu_admit_side_by_side(gbt_set *set);

// The booster's workspace, made ready for its turn.
static inline gbt_cpu *gbt_cpu_turn(const gbt_booster *booster) {
  gbt_cpu *cpu = booster->workspace;
  cpu->booster = cpu->rows->booster = booster;
  gbt_use_grower(&cpu->grower, booster);
  return cpu;
}

static inline int32_t *gbt_cpu_rows(const gbt_cpu *cpu, int32_t output, int32_t depth) {
  return cpu->row_lists + gbt_row_list(output, depth, cpu->table->codes.rows);
}

static inline gbt_row_pairs gbt_cpu_pairs(const gbt_cpu *cpu, int32_t output) {
  return (gbt_row_pairs){cpu->pairs + output * cpu->table->codes.rows,
                         cpu->grower.growth.tree_params[output].scale.wide};
}

static inline uint8_t *gbt_cpu_flags(const gbt_cpu *cpu, int32_t output) {
  return cpu->goes_left + output * cpu->table->codes.rows;
}

// Runs a task for each chunk of all the rows, which have a gradient and a hessian for each tree.
static inline bool gbt_cpu_each_chunk(gbt_cpu *cpu, esp_task *task) {
  return esp_parallel_rows(cpu->context, cpu->table->codes.rows, cpu->chunk_rows, 2 * cpu->trees,
                           task, cpu);
}

bool gbt_cpu_gradient(gbt_cpu *cpu);

// Those of some rows, under a loss that is not joint. `gradients` are of all rows.
void gbt_cpu_row_gradients(const gbt_cpu *cpu, int64_t begin, int64_t end, gbt_gradient *gradients);

// Draws the round's rows, and sets `pairs`, `totals` and the trees' parameters. The rows that were
// not drawn follow each root's in its list, and stay there until the update.
void gbt_cpu_sample(gbt_cpu *cpu);
void gbt_cpu_sample_stage(gbt_cpu *cpu, gbt_stage stage, const void *before, void *after);

// Divides the rows of the grower's expansions, and counts them.
void gbt_cpu_partition(gbt_cpu *cpu);

// Flags and counts the chunk's rows that go left.
void gbt_cpu_test_chunk(const gbt_cpu *cpu, gbt_route route, gbt_chunk *chunk);

// partials.c. The sum is NULL unless threads have shared those rows and that group.
gbt_partials gbt_new_partials(esp_context *context, const gbt_groups *groups, bool counts_rows);
void gbt_cpu_run_histogram_loop(gbt_cpu *cpu, gbt_histogram_loop loop);
const gbt_shared_sum *gbt_cpu_shared_sum(const gbt_cpu *cpu, gbt_range range,
                                         const gbt_group *group);

// histogram.c and histogram_dense.c. The first function gives `bins` the sums of all the rows, and
// the second of those that this thread can take.
void gbt_cpu_histogram(const gbt_cpu *cpu, gbt_range range, int32_t group, gbt_histogram bins,
                       int32_t thread);
void gbt_cpu_sum_rows(const gbt_cpu *cpu, gbt_range range, const gbt_group *group, int64_t *taken,
                      gbt_histogram bins, int32_t thread);
void gbt_cpu_add_dense(const gbt_cpu *cpu, const gbt_histogram_task *task, gbt_scratch *scratch);

// Sets `lines`.
bool gbt_cpu_fit_lines(gbt_cpu *cpu);

// Adds the round's trees to the scores of the training rows.
bool gbt_cpu_update(gbt_cpu *cpu);

extern const gbt_steps gbt_cpu_steps;
extern const gbt_vector_steps gbt_cpu_vector_steps;

#endif
