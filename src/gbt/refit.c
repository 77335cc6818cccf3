#include "gbt/tree/refit.h"

#include "base/threads.h"
#include "gbt/cluster/caller.h"
#include "gbt/predict/predict.h"

enum { CHUNK_ROWS = 8192, NODES_PER_TASK = 16 };

struct gbt_host_refit {
  gbt_refit refit;
  esp_context *context;
  const gbt_task *task;
  int64_t chunks; // of one output's rows
  // Each chunk lists the rows that still match their leaf's digits, so later passes are short.
  uint16_t *matching;
  int32_t *matching_counts;

  // For each output and row, its leaf, counted from 1. Zero where there are no trees.
  double *leaf_numbers;
  const double *links; // may be NULL
  int32_t node_count, pass;
};

gbt_host_refit *gbt_host_refit_new(esp_context *context, const gbt_task *task) {
  gbt_host_refit *host = ESP_NEW(context, gbt_host_refit, 1);
  if (!host) return NULL;
  const int64_t outputs = task->objective.outputs, cells = outputs * task->outcome.rows;
  host->refit = (gbt_refit){.objective = task->objective,
                            .outcome = task->outcome,
                            .weight_unit = task->weight_unit,
                            .other_rows = task->params.other_rows,
                            .leaves = ESP_NEW(context, int32_t, cells),
                            .keys = ESP_NEW(context, uint64_t, cells)};
  host->context = context;
  host->task = task;
  host->chunks = esp_ceil_div(task->outcome.rows, CHUNK_ROWS);
  host->leaf_numbers = ESP_NEW(context, double, cells);
  host->matching = ESP_NEW(context, uint16_t, cells);
  host->matching_counts = ESP_NEW(context, int32_t, outputs * host->chunks);
  return esp_ok(context) ? host : NULL;
}

typedef struct {
  int32_t output, rows;
  int64_t row, cell; // the first
} chunk;

static chunk chunk_of(const gbt_host_refit *host, int64_t task) {
  const int64_t rows = host->refit.outcome.rows, output = task / host->chunks;
  const int64_t row = task % host->chunks * CHUNK_ROWS;
  return (chunk){(int32_t)output, (int32_t)esp_min(CHUNK_ROWS, rows - row), row,
                 output * rows + row};
}

static void place_rows(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_host_refit *host = data;
  const chunk own = chunk_of(host, task);
  for (int32_t i = 0; i < own.rows; i++) {
    const int32_t number = (int32_t)host->leaf_numbers[own.cell + i];
    const int32_t leaf = number > 0 ? number - 1 : own.output;
    host->leaf_numbers[own.cell + i] = 0;
    gbt_place_residual(&host->refit, own.cell + i, own.row + i, leaf,
                       host->links ? host->links[own.cell + i] : 0);
    host->matching[own.cell + i] = (uint16_t)i;
  }
  host->matching_counts[task] = own.rows;
}

static void count_residuals(void *data, int64_t task, int32_t thread) {
  const gbt_host_refit *host = data;
  const gbt_refit refit = host->refit;
  const chunk own = chunk_of(host, task);
  const int32_t pass = host->pass;
  int64_t *copy = refit.counts + thread * refit.bins;
  if (pass >= gbt_digit_passes(&refit)) {
    for (int32_t i = 0; i < own.rows; i++)
      gbt_count_residual(&refit, pass, own.cell + i, own.row + i, copy);
    return;
  }
  uint16_t *matching = host->matching + own.cell;
  int32_t kept = 0;
  for (int32_t k = 0, count = host->matching_counts[task]; k < count; k++) {
    const uint16_t i = matching[kept] = matching[k];
    kept += gbt_count_residual(&refit, pass, own.cell + i, own.row + i, copy);
  }
  host->matching_counts[task] = kept;
}

static void merge_copies(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_host_refit *host = data;
  const gbt_refit refit = host->refit;
  const int64_t span = NODES_PER_TASK << refit.digit_bits;
  const int64_t end = esp_min((task + 1) * span, refit.bins);
  for (int64_t bin = task * span; bin < end; bin++) gbt_merge_copies(&refit, host->pass, bin);
}

static bool any_open(const gbt_host_refit *host) {
  for (int32_t i = 0; i < host->node_count; i++) {
    if (host->refit.nodes[i].open) return true;
  }
  return false;
}

// The fast walk only adds values, so it is given the leaves' numbers for those.
static bool find_leaves(const gbt_host_refit *host, gbt_trees numbered, int32_t count) {
  const int32_t first = numbered.roots[0];
  numbered.values = ESP_NEW(host->context, double, first + count);
  if (!numbered.values) return false;
  for (int32_t i = 0; i < count; i++) numbered.values[first + i] = i + 1;
  return gbt_cpu_add_trees(host->context, &numbered, &host->task->layout, &host->task->data,
                           host->leaf_numbers);
}

// Makes room for the nodes, which the caller opens.
bool gbt_refit_start(gbt_host_refit *host, const gbt_trees *trees, const double *links,
                     int32_t node_count) {
  esp_context *context = host->context;
  gbt_refit *refit = &host->refit;
  const int64_t outputs = refit->objective.outputs;
  const int32_t threads = esp_threads_for(context, 4.0 * (double)(outputs * refit->outcome.rows));
  if (trees && !find_leaves(host, *trees, node_count)) return false;
  host->links = links;
  host->node_count = node_count;
  esp_parallel_on(context, threads, outputs * host->chunks, place_rows, host);
  gbt_size_refit(refit, node_count, threads);
  refit->nodes = ESP_NEW(context, gbt_refit_node, node_count);
  refit->counts = ESP_NEW(context, int64_t, refit->copies * refit->bins);
  refit->totals = ESP_NEW(context, int64_t, refit->bins);
  return esp_ok(context);
}

static void fold(gbt_host_refit *host) {
  esp_parallel(host->context, esp_ceil_div(host->node_count, NODES_PER_TASK),
               (double)(host->refit.copies * host->refit.bins), merge_copies, host);
}

static void tally(gbt_host_refit *host) {
  const gbt_refit *refit = &host->refit;
  gbt_cluster *cluster = host->task->cluster;
  if (!cluster) {
    esp_parallel_on(host->context, refit->copies, refit->objective.outputs * host->chunks,
                    count_residuals, host);
    fold(host);
    return;
  }
  gbt_cluster_request(cluster, (gbt_request){GBT_ASK_REFIT, host->pass, host->node_count, 0});
  gbt_cluster_put(cluster, refit->nodes, host->node_count, sizeof *refit->nodes);
  gbt_cluster_ask_into(cluster, refit->totals, refit->bins * (int64_t)sizeof *refit->totals,
                       host->pass == gbt_digit_passes(refit));
}

const gbt_refit *gbt_refit_tally(gbt_host_refit *host, int32_t pass, const gbt_refit_node *nodes) {
  memcpy(host->refit.nodes, nodes, (size_t)host->node_count * sizeof *nodes);
  host->pass = pass;
  tally(host);
  return &host->refit;
}

static bool find_values(gbt_host_refit *host) {
  const gbt_refit *refit = &host->refit;
  for (host->pass = 0; host->pass < gbt_refit_passes(refit); host->pass++) {
    if (!esp_poll(host->context, ESP_NO_PROGRESS)) return false;
    if (any_open(host)) {
      tally(host);
    } else if (host->pass > gbt_digit_passes(refit)) {
      break;
    } else {
      fold(host);
    }
    if (!esp_ok(host->context)) return false;
    for (int32_t i = 0; i < host->node_count; i++) gbt_conclude_pass(refit, host->pass, i);
  }
  return true;
}

bool gbt_refit_trees(gbt_host_refit *host, const gbt_growth *growth, int32_t end,
                     const double *scores) {
  const esp_resource *mark = esp_mark(host->context);
  const int32_t first = growth->trees.roots[0], count = end - first;
  if (!gbt_refit_start(host, &growth->trees, scores, count)) return false;
  gbt_refit_node *nodes = host->refit.nodes;
  for (int32_t i = 0; i < count; i++) nodes[i] = gbt_open_tree_node(&host->refit, growth, i);
  if (host->task->cluster) gbt_cluster_put_trees(host->task->cluster, growth, count);
  if (!find_values(host)) return false;
  // Children come after their parents.
  for (int32_t i = count - 1; i >= 0; i--) {
    gbt_gather_value(growth, host->task->most_refitted_step, nodes, i);
  }
  for (int32_t i = 0; i < count; i++) gbt_bound_value(growth, nodes, i);
  esp_release_to(host->context, mark);
  return true;
}

bool gbt_refit_constants(gbt_host_refit *host, double *links) {
  const gbt_objective *objective = &host->refit.objective;
  if (!gbt_refit_start(host, NULL, host->refit.outcome.offsets, objective->outputs)) return false;
  gbt_refit_node *nodes = host->refit.nodes;
  for (int32_t k = 0; k < objective->outputs; k++) nodes[k] = gbt_open_node(objective, k, true);
  if (!find_values(host)) return false;
  for (int32_t k = 0; k < objective->outputs; k++) links[k] = nodes[k].value;
  return true;
}
