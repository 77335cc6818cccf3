// The steps of gbt/steps.h on the CPU.
#include "gbt/cpu/state.h"
#include "gbt/predict/predict.h"

static const gbt_capacity *capacity(const gbt_booster *booster) {
  return &gbt_cpu_turn(booster)->grower.capacity;
}

static bool sample(gbt_booster *booster, gbt_stage stage, const void *before, void *after) {
  gbt_cpu *cpu = gbt_cpu_turn(booster);
  gbt_cpu_sample_stage(cpu, stage, before, after);
  return esp_ok(cpu->context);
}

static bool partition(gbt_booster *booster, gbt_expansion *expansions, int32_t count,
                      const gbt_model *sets) {
  gbt_cpu *cpu = gbt_cpu_turn(booster);
  gbt_grower *grower = &cpu->grower;
  memcpy(grower->expansions, expansions, (size_t)count * sizeof *expansions);
  grower->expansion_count = count;
  grower->growth.trees.level_sets = sets->trees.level_sets;
  gbt_cpu_partition(cpu);
  memcpy(expansions, grower->expansions, (size_t)count * sizeof *expansions);
  return true;
}

typedef struct {
  const gbt_cpu *cpu;
  const gbt_range *ranges;
  gbt_histogram to;
} histogram_job;

static void sum_group(void *data, int64_t task, int32_t thread) {
  const histogram_job *job = data;
  const gbt_groups *groups = job->cpu->grower.groups;
  const int64_t index = task / groups->count;
  const int32_t g = (int32_t)(task % groups->count);
  const int64_t first_bin = index * groups->table->layout.bins + groups->groups[g].first_bin;
  gbt_cpu_histogram(job->cpu, job->ranges[index], g, gbt_histogram_at(job->to, first_bin), thread);
}

static bool histogram(gbt_booster *booster, const gbt_range *ranges, int32_t count,
                      gbt_histogram to) {
  gbt_cpu *cpu = gbt_cpu_turn(booster);
  double work = 0;
  for (int32_t i = 0; i < count; i++) {
    work += 0.5 * ranges[i].rows * booster->params.tree_columns + cpu->table->layout.bins;
  }
  histogram_job job = {cpu, ranges, to};
  gbt_cpu_run_histogram_loop(cpu, (gbt_histogram_loop){ranges, count, 1, work, sum_group, &job});
  return true;
}

static bool update(gbt_booster *booster, const gbt_model *round) {
  const gbt_cpu *cpu = gbt_cpu_turn(booster);
  return gbt_cpu_add_trees(cpu->context, &round->trees, cpu->table, booster->scores);
}

static bool load(gbt_booster *booster, const gbt_tree_params *tree, const gbt_pair *pairs,
                 const int32_t *rows, int32_t count) {
  const gbt_cpu *cpu = gbt_cpu_turn(booster);
  const gbt_growth *growth = &cpu->grower.growth;
  *growth->tree_params = *tree;
  *cpu->common_hessians = count > 0 ? pairs[rows[0]].h : 0;
  for (int32_t i = 0; i < count; i++) {
    if (pairs[rows[i]].h != *cpu->common_hessians) *cpu->common_hessians = 0;
  }
  for (int32_t j = 0; j < growth->feature_count; j++)
    growth->ranks[j] = gbt_draw_rank(growth, 0, j);
  for (int64_t row = 0; row < cpu->table->codes.rows; row++)
    gbt_set_row_pair(gbt_cpu_pairs(cpu, 0), row, pairs[row].g, pairs[row].h);
  memcpy(gbt_cpu_rows(cpu, 0, 0), rows, (size_t)count * sizeof *rows);
  return true;
}

static bool read_rows(gbt_booster *booster, gbt_range range, int32_t *rows) {
  const int32_t *list = gbt_cpu_rows(gbt_cpu_turn(booster), range.output, range.depth);
  memcpy(rows, list + range.begin, (size_t)range.rows * sizeof *rows);
  return true;
}

static bool search(gbt_booster *booster, const gbt_node nodes[2], gbt_histogram histograms,
                   gbt_split best[2]) {
  gbt_node own[2] = {nodes[0], nodes[1]};
  gbt_expansion expansion = gbt_sibling_expansion(nodes);
  gbt_grower grower = gbt_cpu_turn(booster)->grower;
  grower.histogram = NULL;
  grower.growth.nodes = own;
  grower.growth.pool = histograms;
  grower.expansions = &expansion;
  grower.expansion_count = 1;
  gbt_search_nodes(&grower);
  for (int32_t side = 0; side < 2; side++) best[side] = gbt_best_split(&grower, 0, side);
  return true;
}

const gbt_steps gbt_cpu_steps = {capacity, sample, partition, histogram,
                                 update,   load,   read_rows, search};
