// A task takes all rows through a few trees, so no two threads add to one sum.
#include "gbt/predict/node_weights.h"

#include "base/threads.h"
#include "gbt/predict/walk.h"

enum { MOST_TREES_PER_TASK = 16, MOST_WALKS_PER_TASK = 1 << 26 };

typedef struct {
  gbt_walk walk;
  const int64_t *weights;
  int64_t *sums;
  int64_t trees_per_task;
} weigh_job;

static void weigh_trees(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const weigh_job *job = data;
  const int64_t end = esp_min((task + 1) * job->trees_per_task, job->walk.trees->count);
  double leaves[GBT_WALK_TILE];
  for (int64_t first = 0; first < job->walk.data->rows; first += GBT_WALK_TILE) {
    const int32_t rows = (int32_t)esp_min(GBT_WALK_TILE, job->walk.data->rows - first);
    for (int64_t tree = task * job->trees_per_task; tree < end; tree++) {
      memset(leaves, 0, (size_t)rows * sizeof *leaves);
      gbt_walk_tree(&job->walk, (int32_t)tree, first, rows, leaves);
      for (int32_t i = 0; i < rows; i++)
        job->sums[(int64_t)leaves[i]] += job->weights ? job->weights[first + i] : 1;
    }
  }
}

bool gbt_cpu_weigh_leaves(esp_context *context, const gbt_model *model, const gbt_table *table,
                          const int64_t *weights, int64_t *sums) {
  // The walk only adds values, so it is given the nodes' numbers as their values.
  gbt_trees numbered = model->trees;
  numbered.values = ESP_NEW(context, double, model->nodes);
  if (!numbered.values) return false;
  for (int32_t node = 0; node < model->nodes; node++) numbered.values[node] = node;
  const int64_t rows = esp_max(1, table->codes.rows);
  const int64_t most = esp_min(MOST_TREES_PER_TASK, MOST_WALKS_PER_TASK / rows);
  const int64_t trees = esp_max(1, esp_min(most, numbered.count / (4 * context->threads)));
  weigh_job job = {gbt_plan_walk(context, &numbered, table), weights, sums, trees};
  return esp_parallel_polled(context, esp_ceil_div(numbered.count, trees),
                             5.0 * (double)(rows * trees), weigh_trees, &job);
}

// Children follow their parent.
void gbt_weigh_splits(const gbt_model *model, int64_t *sums) {
  for (int64_t node = model->nodes - 1; node >= 0; node--) {
    const int32_t left = model->trees.routes[node].left;
    if (left != node) sums[node] = sums[left] + sums[left + 1];
  }
}
