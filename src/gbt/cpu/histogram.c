// The histograms of a batch of nodes: each is summed whole, merged from partials, or subtracted.
#include "gbt/cpu/state.h"

enum { LEAST_PARTIAL_ROWS = 2048, BLOCK_ROWS = 16384 };

// In nanoseconds: clearing and merging a partial costs little beside so much work.
static const double AMPLE_PARTIAL = 1e6;

typedef enum { CLEAR, ADD, SUBTRACT } operation;

// `to` becomes zero, `a + b` or `a - b`. It may be `a`.
ESP_INLINE void combine_bins(operation how, gbt_histogram to, gbt_histogram a, gbt_histogram b,
                             int32_t bins) {
  if (how == CLEAR) {
    memset(to.sums, 0, (size_t)bins * sizeof *to.sums);
    if (to.counts) memset(to.counts, 0, (size_t)bins * sizeof *to.counts);
    return;
  }
  // (x ^ flip) - flip is x or -x.
  const int32_t flip = how == SUBTRACT ? -1 : 0;
#pragma omp simd
  for (int32_t bin = 0; bin < bins; bin++) {
    to.sums[bin].g = a.sums[bin].g + ((b.sums[bin].g ^ flip) - flip);
    to.sums[bin].h = a.sums[bin].h + ((b.sums[bin].h ^ flip) - flip);
  }
  if (!to.counts) return;
#pragma omp simd
  for (int32_t bin = 0; bin < bins; bin++)
    to.counts[bin] = a.counts[bin] + ((b.counts[bin] ^ flip) - flip);
}
ESP_VECTORISE(combine_bins,
              (operation how, gbt_histogram to, gbt_histogram a, gbt_histogram b, int32_t bins),
              (how, to, a, b, bins));

// Touches only the features that the tree uses.
static void combine(const gbt_cpu *cpu, const gbt_group *group, int32_t output, operation how,
                    gbt_histogram to, gbt_histogram a, gbt_histogram b) {
  const gbt_growth *growth = &cpu->growth;
  if (growth->params.tree_columns == growth->feature_count || group->row_bytes == 0) {
    combine_bins_on[cpu->context->simd](how, to, a, b, group->bins);
    return;
  }
  for (int32_t k = 0; k < group->count; k++) {
    if (!gbt_tree_uses(growth, output, group->features[k])) continue;
    const gbt_feature *feature = &growth->features[group->features[k]];
    const int32_t first = feature->first_bin - group->first_bin;
    combine_bins_on[cpu->context->simd](how, gbt_histogram_at(to, first),
                                        gbt_histogram_at(a, first), gbt_histogram_at(b, first),
                                        feature->bins);
  }
}

static void clear(const gbt_cpu *cpu, const gbt_group *group, int32_t output, gbt_histogram bins) {
  combine(cpu, group, output, CLEAR, bins, bins, bins);
}

// Adds one of a node's equal `blocks` of rows to a group's bins.
static void add_block(const gbt_cpu *cpu, const gbt_node *node, const gbt_group *group,
                      int64_t block, int64_t blocks, gbt_histogram bins, gbt_scratch *scratch) {
  const int64_t begin = node->rows * block / blocks, end = node->rows * (block + 1) / blocks;
  const gbt_histogram_task sum = {group,
                                  cpu->pairs + node->output * cpu->task->data.rows,
                                  gbt_cpu_rows(cpu, node->output, node->depth) + node->begin +
                                      begin,
                                  (int32_t)(end - begin),
                                  node->output,
                                  bins};
  gbt_cpu_add_rows(cpu, &sum, scratch);
}

static void sum_partial(void *data, int64_t index, int32_t thread) {
  const gbt_cpu *cpu = data;
  const gbt_partial *partial = &cpu->partials[index];
  const gbt_node *node = &cpu->growth.nodes[partial->node];
  const gbt_group *group = &cpu->groups[partial->group];
  clear(cpu, group, node->output, partial->histogram);
  for (;;) {
    const int32_t block = __atomic_fetch_add(&partial->first->blocks_taken, 1, __ATOMIC_RELAXED);
    if (block >= partial->blocks) return;
    add_block(cpu, node, group, block, partial->blocks, partial->histogram, &cpu->scratch[thread]);
  }
}

// In nanoseconds for a row: the gather, and an addition for each feature.
static double row_cost(const gbt_group *group) {
  return 2 + 0.5 * group->count;
}

// Cuts up a node's group if it is more than `share` of work.
static void list_partials(gbt_cpu *cpu, int32_t index, int32_t g, double share) {
  const gbt_node *node = &cpu->growth.nodes[index];
  const gbt_group *group = &cpu->groups[g];
  if (group->row_bytes == 0) return;
  const int64_t worthwhile = node->rows / esp_max(LEAST_PARTIAL_ROWS, group->bins / group->count);
  const int64_t wanted = (int64_t)ceil(node->rows * row_cost(group) / share);
  const int64_t most = esp_min(cpu->context->threads, cpu->most_partials - cpu->partial_count);
  const int64_t count = esp_min(esp_min(wanted, worthwhile), most);
  if (count < 2) return;
  const int32_t blocks = (int32_t)esp_max(count, node->rows / BLOCK_ROWS);
  gbt_partial *const first = cpu->partials + cpu->partial_count;
  for (int64_t k = 0; k < count; k++) {
    const int64_t first_bin = (int64_t)cpu->partial_count++ * cpu->partial_bins;
    first[k] =
        (gbt_partial){index, g, blocks, 0, first, gbt_histogram_at(cpu->partial_pool, first_bin)};
  }
}

void gbt_cpu_sum_partials(gbt_cpu *cpu) {
  cpu->partial_count = 0;
  if (cpu->most_partials == 0) return;
  double rows = 0, cost = 0;
  for (int32_t g = 0; g < cpu->group_count; g++) cost += row_cost(&cpu->groups[g]);
  for (const gbt_expansion *expansion = cpu->expansions;
       expansion < cpu->expansions + cpu->expansion_count; expansion++) {
    for (int32_t which = 0; which < gbt_summed_nodes(expansion); which++) {
      rows += cpu->growth.nodes[gbt_expansion_node(expansion, which)].rows;
    }
  }
  // Threads may wait for the last task, so ample work is shared out more finely.
  const double per_thread = rows * cost / cpu->context->threads;
  const double share = 1 + fmin(per_thread / 2, fmax(per_thread / 8, AMPLE_PARTIAL));
  for (const gbt_expansion *expansion = cpu->expansions;
       expansion < cpu->expansions + cpu->expansion_count; expansion++) {
    for (int32_t which = 0; which < gbt_summed_nodes(expansion); which++) {
      const int32_t index = gbt_expansion_node(expansion, which);
      if (cpu->growth.nodes[index].rows < 2 * LEAST_PARTIAL_ROWS) continue;
      for (int32_t g = 0; g < cpu->group_count; g++) list_partials(cpu, index, g, share);
    }
  }
  esp_parallel_on(cpu->context, cpu->context->threads, cpu->partial_count, sum_partial, cpu);
}

// From the node's partials if it has any, and otherwise from its rows.
static void sum_node(const gbt_cpu *cpu, int32_t index, int32_t g, gbt_histogram bins,
                     gbt_scratch *scratch) {
  const gbt_node *node = &cpu->growth.nodes[index];
  const gbt_group *group = &cpu->groups[g];
  clear(cpu, group, node->output, bins);
  bool merged = false;
  for (const gbt_partial *partial = cpu->partials; partial < cpu->partials + cpu->partial_count;
       partial++) {
    if (partial->node != index || partial->group != g) continue;
    combine(cpu, group, node->output, ADD, bins, bins, partial->histogram);
    merged = true;
  }
  if (!merged) add_block(cpu, node, group, 0, 1, bins, scratch);
}

// Bins that nothing reads after the search stay in the thread's cache. A factor's are read again
// for the level set.
static gbt_histogram place_bins(const gbt_cpu *cpu, const gbt_node *node, const gbt_group *group,
                                gbt_histogram cached) {
  const bool fits = group->bins <= GBT_GROUP_BINS && !cpu->bins_in_pool;
  return fits && !group->has_factor && !gbt_cpu_keeps_histogram(cpu, node)
             ? cached
             : gbt_slot(&cpu->growth, node->slot, group->first_bin);
}

void gbt_cpu_histograms(const gbt_cpu *cpu, const gbt_expansion *expansion, int32_t g,
                        gbt_scratch *scratch, gbt_histogram histograms[2]) {
  const gbt_group *group = &cpu->groups[g];
  for (int32_t which = 0; which < expansion->count; which++) {
    const int32_t index = gbt_expansion_node(expansion, which);
    const gbt_node *node = &cpu->growth.nodes[index];
    histograms[which] = place_bins(cpu, node, group, scratch->histograms[which]);
    if (which < gbt_summed_nodes(expansion)) {
      if (!cpu->task->cluster) sum_node(cpu, index, g, histograms[which], scratch);
    } else {
      combine(cpu, group, expansion->output, SUBTRACT, histograms[which],
              gbt_slot(&cpu->growth, node->slot, group->first_bin), histograms[0]);
    }
  }
}
