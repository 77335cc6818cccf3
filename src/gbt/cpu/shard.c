// A worker's steps on the CPU.
#include "gbt/shard.h"
#include "gbt/cpu/state.h"
#include "gbt/predict/predict.h"

static const gbt_capacity *capacity(gbt_engine *engine) {
  return &((gbt_cpu *)engine)->capacity;
}

static bool sample(gbt_engine *engine, gbt_stage stage, const void *before, void *after) {
  gbt_cpu_sample_stage((gbt_cpu *)engine, stage, before, after);
  return true;
}

static bool divide(gbt_engine *engine, gbt_expansion *expansions, int32_t count,
                   const gbt_round_trees *sets) {
  gbt_cpu *cpu = (gbt_cpu *)engine;
  memcpy(cpu->expansions, expansions, (size_t)count * sizeof *expansions);
  cpu->expansion_count = count;
  cpu->growth.trees.level_sets = sets->trees.level_sets;
  gbt_cpu_partition(cpu);
  memcpy(expansions, cpu->expansions, (size_t)count * sizeof *expansions);
  return true;
}

static void sum_group(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  gbt_histogram histograms[2];
  gbt_cpu_histograms(cpu, &cpu->expansions[task / cpu->group_count],
                     (int32_t)(task % cpu->group_count), &cpu->scratch[thread], histograms);
}

// Each range poses as a root, and `to` as the pool.
static bool sum(gbt_engine *engine, const gbt_range *ranges, int32_t count, gbt_histogram to) {
  gbt_cpu *cpu = (gbt_cpu *)engine;
  gbt_growth *growth = &cpu->growth;
  cpu->nodes->count = 0;
  growth->nodes = esp_vector_grow(cpu->context, cpu->nodes, count);
  if (!growth->nodes) return false;
  growth->pool = to;
  cpu->bins_in_pool = true;
  cpu->expansion_count = count;
  double work = 0;
  for (int32_t i = 0; i < count; i++) {
    const gbt_range range = ranges[i];
    growth->nodes[i] = (gbt_node){.begin = range.begin,
                                  .rows = range.rows,
                                  .output = range.output,
                                  .depth = range.depth,
                                  .slot = i};
    cpu->expansions[i] =
        (gbt_expansion){.first = i, .count = 1, .output = range.output, .searched = true};
    work += 0.5 * range.rows * growth->params.tree_columns + growth->slot_bins;
  }
  gbt_cpu_sum_partials(cpu);
  esp_parallel(cpu->context, (int64_t)count * cpu->group_count, work, sum_group, cpu);
  return true;
}

static bool advance(gbt_engine *engine, const gbt_round_trees *round) {
  gbt_cpu *cpu = (gbt_cpu *)engine;
  cpu->round++;
  return gbt_cpu_add_trees(cpu->context, &round->trees, &cpu->task->layout, &cpu->task->data,
                           cpu->scores);
}

const gbt_shard_steps gbt_cpu_shard_steps = {capacity, sample, divide, sum, advance};
