#include "gbt/cpu/state.h"
#include "gbt/predict/predict.h"
#include "gbt/tree/refit.h"

// The engine, with the memory of the losses that look beyond one row.
typedef struct {
  gbt_cpu cpu;
  gbt_document *documents;
  gbt_host_refit *refit;
} trainer;

static bool derive(gbt_engine *engine) {
  trainer *own = (trainer *)engine;
  gbt_cpu *cpu = &own->cpu;
  const gbt_task *task = cpu->task;
  if (gbt_skips_rows(task)) {
    memset(cpu->gradients, 0, (size_t)task->data.rows * sizeof *cpu->gradients);
  }
  if (task->objective.loss == GBT_COX) {
    gbt_cox_derive(cpu->context, &task->cox, &task->outcome, cpu->scores, cpu->gradients);
  } else if (task->objective.loss == GBT_LAMBDARANK) {
    gbt_lambdarank_derive(cpu->context, &task->queries, task->objective.top_ranks, task->outcome.y,
                          cpu->scores, own->documents, cpu->gradients);
  } else {
    gbt_cpu_derive(cpu);
  }
  return true;
}

static bool take(gbt_engine *engine, const gbt_gradient *gradients) {
  const gbt_cpu *cpu = (gbt_cpu *)engine;
  const int64_t cells = cpu->task->objective.outputs * cpu->task->data.rows;
  memcpy(cpu->gradients, gradients, (size_t)cells * sizeof *gradients);
  return true;
}

static bool refit(gbt_engine *engine) {
  const trainer *own = (trainer *)engine;
  return gbt_refit_trees(own->refit, &own->cpu.growth, (int32_t)own->cpu.nodes->count,
                         own->cpu.scores);
}

static bool grow(gbt_engine *engine) {
  gbt_cpu *cpu = (gbt_cpu *)engine;
  return gbt_cpu_sample(cpu) && gbt_cpu_grow(cpu);
}

static bool advance(gbt_engine *engine) {
  gbt_cpu *cpu = (gbt_cpu *)engine;
  const gbt_watch *watch = &cpu->task->watch;
  cpu->round++;
  if (watch->separate) {
    gbt_cpu_add_trees(cpu->context, &cpu->growth.trees, &cpu->task->layout, &watch->data,
                      cpu->watched_scores);
  }
  return gbt_cpu_advance(cpu);
}

static const double *scores(gbt_engine *engine, bool separate) {
  const gbt_cpu *cpu = (gbt_cpu *)engine;
  return separate ? cpu->watched_scores : cpu->scores;
}

static bool collect(gbt_engine *engine, gbt_grown *grown) {
  gbt_cpu *cpu = (gbt_cpu *)engine;
  *grown = (gbt_grown){cpu->growth.nodes, cpu->growth.trees, (int32_t)cpu->nodes->count,
                       cpu->faults, NULL};
  cpu->nodes->count = cpu->routes->count = cpu->values->count = cpu->level_sets->count = 0;
  cpu->faults = 0;
  return true;
}

static gbt_histogram allocate_histograms(const gbt_cpu *cpu, int64_t bins) {
  return (gbt_histogram){ESP_NEW(cpu->context, gbt_pair, bins),
                         cpu->capacity.counts_rows ? ESP_NEW(cpu->context, int32_t, bins) : NULL};
}

static void allocate_scratch(gbt_cpu *cpu) {
  esp_context *context = cpu->context;
  const gbt_layout *layout = &cpu->task->layout;
  const int64_t outputs = cpu->task->objective.outputs;
  int64_t longest = 0;
  for (int32_t j = 0; j < layout->count; j++) longest = esp_max(longest, layout->features[j].bins);
  cpu->scratch = ESP_NEW(context, gbt_scratch, context->threads);
  for (int32_t thread = 0; cpu->scratch && thread < context->threads; thread++) {
    gbt_scratch *scratch = &cpu->scratch[thread];
    scratch->exponents = ESP_NEW(context, gbt_exponents, 2 * outputs);
    scratch->totals = ESP_NEW(context, gbt_pair, outputs);
    for (int32_t which = 0; which < 2; which++) {
      scratch->histograms[which] = allocate_histograms(cpu, esp_min(layout->bins, GBT_GROUP_BINS));
    }
    scratch->below = ESP_NEW(context, gbt_pair, longest);
    scratch->below_rows = ESP_NEW(context, int32_t, longest);
    scratch->scores = ESP_NEW(context, double, longest);
    scratch->levels = ESP_NEW(context, gbt_ranked_level, longest);
  }
}

static void allocate_rows(gbt_cpu *cpu) {
  esp_context *context = cpu->context;
  const int64_t outputs = cpu->task->objective.outputs, cells = outputs * cpu->task->data.rows;
  cpu->scores = ESP_NEW(context, double, cells);
  cpu->watched_scores = ESP_NEW(context, double, outputs * cpu->task->watch.data.rows);
  cpu->gradients = ESP_NEW(context, gbt_gradient, cells);
  cpu->pairs = ESP_NEW(context, gbt_pair, cells);
  cpu->row_lists = ESP_NEW(context, int32_t, 2 * cells);
  cpu->exponents = ESP_NEW(context, gbt_exponents, 2 * outputs);
  cpu->totals = ESP_NEW(context, gbt_pair, outputs + 1);
  cpu->importance_factors = ESP_NEW(context, gbt_gradient, outputs);
}

static void allocate_growth(gbt_cpu *cpu) {
  esp_context *context = cpu->context;
  const gbt_task *task = cpu->task;
  const int32_t outputs = task->objective.outputs;
  const int64_t batch = cpu->capacity.batch;
  cpu->growth = (gbt_growth){
      .params = task->params,
      .constraints = task->constraints,
      .features = task->layout.features,
      .feature_count = task->layout.count,
      .slot_bins = task->layout.bins,
      .pool = allocate_histograms(cpu, (int64_t)cpu->capacity.slots * task->layout.bins),
      .tree_params = ESP_NEW(context, gbt_tree_params, outputs),
      .ranks = ESP_NEW(context, int32_t, (int64_t)outputs * task->layout.count),
      .trees = {.roots = ESP_NEW(context, int32_t, outputs), .count = outputs, .outputs = outputs}};
  cpu->partials = ESP_NEW(context, gbt_partial, cpu->most_partials);
  cpu->partial_pool = allocate_histograms(cpu, (int64_t)cpu->most_partials * cpu->partial_bins);
  cpu->nodes = esp_vector_new(context, sizeof(gbt_node));
  cpu->routes = esp_vector_new(context, sizeof(gbt_route));
  cpu->values = esp_vector_new(context, sizeof(double));
  cpu->level_sets = esp_vector_new(context, sizeof(uint32_t));
  cpu->open = esp_vector_new(context, sizeof(int32_t));
  cpu->leaves = ESP_NEW(context, int32_t, outputs);
  cpu->free_slots = ESP_NEW(context, int32_t, cpu->capacity.slots);
  cpu->expansions = ESP_NEW(context, gbt_expansion, batch);
  cpu->first_chunks = ESP_NEW(context, int32_t, batch);
  cpu->best = ESP_NEW(context, gbt_split, 2 * batch * cpu->group_count);
}

gbt_engine *gbt_cpu_engine(esp_context *context, const gbt_task *task) {
  trainer *own = ESP_NEW(context, trainer, 1);
  if (!own) return NULL;
  own->documents = ESP_NEW(context, gbt_document, 2 * task->queries.places);
  if (gbt_refits(task->objective.loss)) own->refit = gbt_host_refit_new(context, task);
  gbt_cpu *cpu = &own->cpu;
  cpu->engine = (gbt_engine){.derive = derive,
                             .take = take,
                             .grow = grow,
                             .refit = refit,
                             .advance = advance,
                             .scores = scores,
                             .collect = collect,
                             .most_rounds_held = 1};
  cpu->context = context;
  cpu->task = task;
  cpu->round = task->first_round;
  if (!gbt_cpu_make_groups(cpu)) return NULL;
  cpu->capacity = gbt_plan_capacity(task, 2 * (int64_t)sizeof(gbt_split) * cpu->group_count);
  allocate_scratch(cpu);
  allocate_rows(cpu);
  allocate_growth(cpu);
  if (!esp_ok(context)) return NULL;
  const int32_t outputs = task->objective.outputs;
  gbt_start_scores(task->base_scores, outputs, &task->outcome, cpu->scores);
  if (task->watch.separate) {
    gbt_start_scores(task->base_scores, outputs, &task->watch.outcome, cpu->watched_scores);
  }
  return &cpu->engine;
}
