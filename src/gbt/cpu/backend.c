// The backend for this machine's CPU.
#include <stdlib.h>

#include "gbt/cpu/state.h"
#include "gbt/predict/lines.h"
#include "gbt/predict/node_weights.h"
#include "gbt/predict/predict.h"
#include "gbt/refit.h"

enum { CHUNKS_PER_THREAD = 4, LEAST_CHUNK_ROWS = 1024 };

// Writing a bin to the pool and reading it back takes as long as adding this many cells.
static const double CELLS_PER_KEPT_BIN = 3;

typedef struct {
  gbt_backend backend;
  gbt_groups groups;
} cpu_backend;

// The grower's passes over rows ------------------------------------------------------------------

static gbt_range range_of(const gbt_node *node) {
  return (gbt_range){node->output, node->depth, node->begin, node->rows};
}

static int64_t summed_rows(const gbt_expansion *expansion) {
  const int64_t smaller = esp_min(expansion->rows[0], expansion->rows[1]);
  return !expansion->searched ? 0 : expansion->subtract ? smaller : expansion->total_rows;
}

static int more_rows_first(const void *a, const void *b) {
  return (summed_rows(a) < summed_rows(b)) - (summed_rows(a) > summed_rows(b));
}

static bool partition(gbt_grower *grower) {
  gbt_cpu *cpu = (gbt_cpu *)grower;
  gbt_cpu_partition(cpu);
  // With the small nodes last, the threads end the search together.
  if (cpu->context->threads > 1 && grower->expansions[0].depth < grower->growth.params.max_depth) {
    qsort(grower->expansions, (size_t)grower->expansion_count, sizeof(gbt_expansion),
          more_rows_first);
  }
  for (int32_t i = 0; i < grower->expansion_count; i++)
    gbt_fill_nodes(&grower->growth, &grower->expansions[i]);
  return true;
}

static void run_search(gbt_grower *grower, double work, esp_task *task) {
  gbt_cpu *cpu = (gbt_cpu *)grower;
  gbt_range *range = cpu->ranges;
  for (int32_t i = 0; i < grower->expansion_count; i++) {
    const gbt_expansion *expansion = &grower->expansions[i];
    for (int32_t which = 0; which < 2; which++) {
      *range++ = which < gbt_summed_nodes(expansion)
                     ? range_of(&grower->growth.nodes[gbt_expansion_node(expansion, which)])
                     : (gbt_range){0, 0, 0, 0};
    }
  }
  gbt_cpu_run_histogram_loop(
      cpu, (gbt_histogram_loop){cpu->ranges, grower->expansion_count, 2, work, task, grower});
}

static void histogram(const gbt_grower *grower, const gbt_node *node, int32_t group,
                      gbt_histogram bins, int32_t thread) {
  gbt_cpu_histogram((const gbt_cpu *)grower, range_of(node), group, bins, thread);
}

// A round ----------------------------------------------------------------------------------------

static bool gradient(gbt_backend *backend, gbt_booster *booster) {
  (void)backend;
  return gbt_cpu_gradient(gbt_cpu_turn(booster));
}

static bool grow(gbt_backend *backend, gbt_booster *booster) {
  gbt_cpu *cpu = gbt_cpu_turn(booster);
  gbt_cpu_sample(cpu);
  return esp_ok(backend->context) && gbt_grow_trees(&cpu->grower, cpu->totals);
}

static bool refit(gbt_backend *backend, gbt_booster *booster) {
  (void)backend;
  const gbt_cpu *cpu = gbt_cpu_turn(booster);
  const gbt_model round = gbt_round_trees(&cpu->grower);
  return gbt_refit_trees(cpu->rows, &cpu->grower.growth, &round, booster->scores);
}

static bool linear(gbt_backend *backend, gbt_booster *booster) {
  (void)backend;
  return gbt_cpu_fit_lines(gbt_cpu_turn(booster));
}

static bool add_linear_round(const gbt_cpu *cpu, const gbt_table *table, double *scores) {
  const gbt_model round = gbt_round_trees(&cpu->grower);
  return !table || gbt_cpu_add_linear_model(cpu->context, &round, &cpu->lines, table, scores);
}

static bool update(gbt_backend *backend, gbt_booster *booster) {
  gbt_cpu *cpu = gbt_cpu_turn(booster);
  if (gbt_has_lines(booster)) {
    return add_linear_round(cpu, booster->evaluation.table, booster->evaluated_scores) &&
           add_linear_round(cpu, cpu->table, booster->scores);
  }
  if (booster->evaluation.table) {
    gbt_cpu_add_trees(backend->context, &cpu->grower.growth.trees, booster->evaluation.table,
                      booster->evaluated_scores);
  }
  return gbt_cpu_update(cpu);
}

static bool add_trees(gbt_backend *backend, gbt_booster *booster, const gbt_model *round) {
  const gbt_table *evaluated = booster->evaluation.table;
  if (evaluated)
    gbt_cpu_add_trees(backend->context, &round->trees, evaluated, booster->evaluated_scores);
  return gbt_cpu_add_trees(backend->context, &round->trees, backend->table, booster->scores);
}

static bool collect(gbt_backend *backend, gbt_booster *booster, gbt_grown *grown,
                    const esp_sum **metric_sums) {
  (void)backend, (void)metric_sums;
  gbt_cpu *cpu = gbt_cpu_turn(booster);
  *grown = gbt_collect_trees(&cpu->grower);
  if (gbt_has_lines(booster)) grown->lines = cpu->lines;
  return true;
}

static const double *evaluated_scores(gbt_backend *backend, const gbt_booster *booster) {
  (void)backend;
  return booster->evaluated_scores;
}

// Memory -----------------------------------------------------------------------------------------

static int32_t least_kept_rows(const gbt_table *table) {
  const gbt_layout *layout = &table->layout;
  const gbt_codes *codes = &table->codes;
  const double sparse_cells = layout->sparse > 0 ? codes->row_starts[codes->rows] : 0;
  const double cells_per_row =
      layout->narrow + layout->wide + sparse_cells / (double)esp_max(1, codes->rows);
  return (int32_t)esp_clamp(CELLS_PER_KEPT_BIN * layout->bins / cells_per_row, 0, INT32_MAX);
}

gbt_cpu *gbt_cpu_workspace(esp_context *context, const gbt_groups *groups,
                           const gbt_booster *booster, int64_t pool_bytes) {
  const gbt_table *table = groups->table;
  const int64_t trees = gbt_grown_trees(booster), cells = trees * table->codes.rows;
  gbt_cpu *cpu = ESP_NEW(context, gbt_cpu, 1);
  if (!cpu) return NULL;
  *cpu = (gbt_cpu){.grower = {.partition = partition,
                              .histogram = histogram,
                              .run_search = run_search,
                              .least_kept_rows = least_kept_rows(table)},
                   .context = context,
                   .table = table,
                   .booster = booster,
                   .trees = (int32_t)trees,
                   .chunk_rows = esp_rows_per_task(context, table->codes.rows, LEAST_CHUNK_ROWS,
                                                   GBT_CHUNK_ROWS, CHUNKS_PER_THREAD)};
  gbt_init_grower(context, groups, booster, pool_bytes, &cpu->grower);
  cpu->grower.capacity.trees = (int32_t)esp_min(
      cpu->grower.capacity.trees, gbt_trees_together(table, (int32_t)trees, context->threads));
  const gbt_capacity *capacity = &cpu->grower.capacity;
  cpu->rows = gbt_host_rows(context, table, booster);
  cpu->gradients = ESP_NEW(context, gbt_gradient, cells);
  cpu->pairs = ESP_NEW(context, gbt_pair, cells);
  cpu->row_lists = ESP_NEW(context, int32_t, 2 * cells);
  cpu->goes_left = ESP_NEW(context, uint8_t, cells);
  if (booster->vector_leaves) {
    cpu->output_gradients =
        ESP_NEW(context, gbt_gradient, booster->objective.trees_per_round * table->codes.rows);
    cpu->leaves = ESP_NEW(context, int32_t, cells);
  }
  cpu->exponents = ESP_NEW(context, gbt_exponents, 2 * trees);
  cpu->totals = ESP_NEW(context, gbt_pair, trees + 1);
  cpu->common_hessians = ESP_NEW(context, int64_t, trees);
  cpu->importance_factors = ESP_NEW(context, gbt_gradient, trees);
  cpu->chunks = ESP_NEW(context, gbt_chunk, capacity->batch + cells / cpu->chunk_rows);
  cpu->expansion_keys = ESP_NEW(context, uint64_t, 2 * (int64_t)cpu->grower.capacity.batch);
  cpu->ranges = ESP_NEW(context, gbt_range, 2 * (int64_t)capacity->batch);
  cpu->partials = gbt_new_partials(context, groups, capacity->counts_rows);
  cpu->line_memory = esp_vector_new(context, sizeof(gbt_line));
  cpu->term_memory = esp_vector_new(context, sizeof(gbt_term));
  cpu->scratch = ESP_NEW(context, gbt_scratch, context->threads);
  for (int32_t thread = 0; cpu->scratch && thread < context->threads; thread++) {
    cpu->scratch[thread].exponents = ESP_NEW(context, gbt_exponents, 2 * trees);
    cpu->scratch[thread].tallies = ESP_NEW(context, gbt_tally, trees);
  }
  return esp_ok(context) ? cpu : NULL;
}

bool gbt_cpu_suits(const gbt_cpu *cpu, const gbt_booster *booster, int64_t pool_bytes) {
  if (!cpu || cpu->table != booster->backend->table) return false;
  const gbt_capacity has = cpu->grower.capacity;
  const gbt_capacity needs = gbt_plan_grower(cpu->grower.groups, booster, pool_bytes);
  return cpu->booster->objective.loss == booster->objective.loss &&
         cpu->booster->objective.trees_per_round == booster->objective.trees_per_round &&
         cpu->booster->vector_leaves == booster->vector_leaves && has.batch == needs.batch &&
         has.slots == needs.slots && has.kept_slots == needs.kept_slots &&
         has.counts_rows == needs.counts_rows;
}

static bool admit(gbt_backend *backend, gbt_booster *boosters, int32_t count) {
  const gbt_groups *groups = &((cpu_backend *)backend)->groups;
  gbt_cpu *cpu = NULL;
  for (int32_t k = 0; k < count && gbt_start_host_scores(backend->context, &boosters[k]); k++) {
    if (!gbt_cpu_suits(cpu, &boosters[k], GBT_POOL_BYTES))
      cpu = gbt_cpu_workspace(backend->context, groups, &boosters[k], GBT_POOL_BYTES);
    boosters[k].workspace = cpu;
    boosters[k].most_queued_rounds = 1;
  }
  return esp_ok(backend->context);
}

static bool predict(gbt_backend *backend, const gbt_model *model, double *scores) {
  return gbt_cpu_add_trees(backend->context, &model->trees, backend->table, scores);
}

static bool weigh_leaves(gbt_backend *backend, const gbt_model *model, const int64_t *weights,
                         int64_t *sums) {
  return gbt_cpu_weigh_leaves(backend->context, model, backend->table, weights, sums);
}

gbt_backend *gbt_cpu_backend(esp_context *context, const gbt_table *table,
                             int32_t trees_per_round) {
  cpu_backend *own = ESP_NEW(context, cpu_backend, 1);
  if (!own || !gbt_make_groups(context, table, trees_per_round, context->threads, &own->groups))
    return NULL;
  own->backend = (gbt_backend){.context = context,
                               .table = table,
                               .rows = gbt_local_rows,
                               .admit = admit,
                               .admit_side_by_side = gbt_cpu_admit_side_by_side,
                               .gradient = gradient,
                               .grow = grow,
                               .refit = refit,
                               .linear = linear,
                               .update = update,
                               .add_trees = add_trees,
                               .collect = collect,
                               .evaluated_scores = evaluated_scores,
                               .predict = predict,
                               .weigh_leaves = weigh_leaves,
                               .steps = &gbt_cpu_steps,
                               .vector_steps = &gbt_cpu_vector_steps};
  return &own->backend;
}
