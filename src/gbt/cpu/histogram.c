// A node's histogram of a group of features. A thread sums most nodes whole. One that would keep
// the other threads waiting is shared out by rows, into partial histograms that are then added up.
#include "gbt/cpu/state.h"

enum { LEAST_PARTIAL_ROWS = 2048, BLOCK_ROWS = 16384 };

// In nanoseconds: clearing and merging a partial histogram costs little beside so much work.
static const double AMPLE_WORK = 1e6;

static void combine(const gbt_cpu *cpu, const gbt_group *group, int32_t output,
                    gbt_bin_operation how, gbt_histogram bins, gbt_histogram other) {
  gbt_combine_bins(cpu->context->simd, &cpu->grower.growth, group, output, how, bins, bins, other);
}

// Adds one of a range's equal `blocks` of rows to a group's bins.
static void add_block(const gbt_cpu *cpu, gbt_range range, const gbt_group *group, int64_t block,
                      int64_t blocks, gbt_histogram bins, int32_t thread) {
  const int64_t begin = range.rows * block / blocks, end = range.rows * (block + 1) / blocks;
  const gbt_histogram_task task = {.group = group,
                                   .pairs = gbt_cpu_pairs(cpu, range.output),
                                   .rows = gbt_cpu_rows(cpu, range.output, range.depth) +
                                           range.begin + begin,
                                   .count = (int32_t)(end - begin),
                                   .output = range.output,
                                   .histogram = bins};
  gbt_cpu_add_rows(cpu, &task, &cpu->scratch[thread]);
}

static void sum_partial(void *data, int64_t index, int32_t thread) {
  const gbt_cpu *cpu = data;
  const gbt_partial *partial = &cpu->partials[index];
  const gbt_group *group = &cpu->grower.groups->groups[partial->group];
  combine(cpu, group, partial->range.output, GBT_CLEAR, partial->histogram, partial->histogram);
  for (;;) {
    const int32_t block = __atomic_fetch_add(&partial->first->blocks_taken, 1, __ATOMIC_RELAXED);
    if (block >= partial->blocks) return;
    add_block(cpu, partial->range, group, block, partial->blocks, partial->histogram, thread);
  }
}

// Adds a node's partial histograms to the first. Each has the task of doing so for some features.
static void merge_partials(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const gbt_partial *own = &cpu->partials[index], *first = own->first;
  const gbt_group *whole = &cpu->grower.groups->groups[own->group];
  for (int64_t k = own - first; k < whole->count; k += own->parts) {
    if (!gbt_tree_uses(&cpu->grower.growth, own->range.output, whole->features[k])) continue;
    const gbt_feature *feature = &cpu->grower.growth.features[whole->features[k]];
    const int32_t bin = feature->first_bin - whole->first_bin;
    const gbt_histogram to = gbt_histogram_at(first->histogram, bin);
    for (int32_t part = 1; part < own->parts; part++) {
      gbt_add_bins(cpu->context->simd, to, gbt_histogram_at(first[part].histogram, bin),
                   feature->bins);
    }
  }
}

// In nanoseconds for a row: the gather, and an addition for each feature.
static double row_cost(const gbt_group *group) {
  return 2 + 0.5 * group->count;
}

// Shares out a range's group if it is more than `share` of work.
static void list_partials(gbt_cpu *cpu, gbt_range range, int32_t g, double share) {
  const gbt_groups *groups = cpu->grower.groups;
  const gbt_group *group = &groups->groups[g];
  if (group->row_bytes == 0) return;
  const int64_t worthwhile = range.rows / esp_max(LEAST_PARTIAL_ROWS, group->bins / group->count);
  const int64_t wanted = (int64_t)ceil(range.rows * row_cost(group) / share);
  const int64_t most = esp_min(cpu->context->threads, cpu->most_partials - cpu->partial_count);
  const int64_t count = esp_min(esp_min(wanted, worthwhile), most);
  if (count < 2) return;
  const int32_t blocks = (int32_t)esp_max(count, range.rows / BLOCK_ROWS);
  gbt_partial *const first = cpu->partials + cpu->partial_count;
  for (int64_t k = 0; k < count; k++) {
    const int64_t first_bin = (int64_t)cpu->partial_count++ * groups->most_dense_bins;
    first[k] = (gbt_partial){
        range, g, (int32_t)count, blocks, 0, first, gbt_histogram_at(cpu->partial_pool, first_bin)};
  }
}

void gbt_cpu_sum_partials(gbt_cpu *cpu, const gbt_range *ranges, int32_t count) {
  const gbt_groups *groups = cpu->grower.groups;
  cpu->partial_count = 0;
  if (cpu->most_partials == 0) return;
  double rows = 0, cost = 0;
  for (int32_t g = 0; g < groups->count; g++) cost += row_cost(&groups->groups[g]);
  for (int32_t i = 0; i < count; i++) rows += ranges[i].rows;
  // Threads may wait for the last task, so ample work is shared out more finely.
  const double per_thread = rows * cost / cpu->context->threads;
  const double share = 1 + fmin(per_thread / 2, fmax(per_thread / 8, AMPLE_WORK));
  for (int32_t i = 0; i < count; i++) {
    if (ranges[i].rows < 2 * LEAST_PARTIAL_ROWS) continue;
    for (int32_t g = 0; g < groups->count; g++) list_partials(cpu, ranges[i], g, share);
  }
  esp_parallel_on(cpu->context, cpu->context->threads, cpu->partial_count, sum_partial, cpu);
  esp_parallel_on(cpu->context, cpu->context->threads, cpu->partial_count, merge_partials, cpu);
}

void gbt_cpu_histogram(const gbt_cpu *cpu, gbt_range range, int32_t g, gbt_histogram bins,
                       int32_t thread) {
  const gbt_group *group = &cpu->grower.groups->groups[g];
  combine(cpu, group, range.output, GBT_CLEAR, bins, bins);
  for (const gbt_partial *first = cpu->partials; first < cpu->partials + cpu->partial_count;
       first += first->parts) {
    if (first->group != g || memcmp(&first->range, &range, sizeof range) != 0) continue;
    combine(cpu, group, range.output, GBT_ADD, bins, first->histogram);
    return;
  }
  add_block(cpu, range, group, 0, 1, bins, thread);
}
