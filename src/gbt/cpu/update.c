// Where walking a tree is slow and every row was in play, the leaves' own lists of rows serve.
#include "gbt/cpu/state.h"
#include "gbt/predict/predict.h"

enum { PREFETCH_DISTANCE = 16 };

static void add_leaf(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  if (cpu->growth.trees.routes[index].left != index) return;
  const gbt_node node = cpu->growth.nodes[index];
  const double value = cpu->growth.trees.values[index];
  const int32_t *rows = gbt_cpu_rows(cpu, node.output, node.depth) + node.begin;
  double *scores = cpu->scores + node.output * cpu->task->data.rows;
  for (int32_t i = 0; i < node.rows; i++) {
    if (i < node.rows - PREFETCH_DISTANCE)
      __builtin_prefetch(scores + rows[i + PREFETCH_DISTANCE], 1);
    scores[rows[i]] += value;
  }
}

bool gbt_cpu_advance(gbt_cpu *cpu) {
  const gbt_task *task = cpu->task;
  if (task->cluster || cpu->sampled_rows < task->data.rows ||
      gbt_only_byte_thresholds(&task->layout)) {
    return gbt_cpu_add_trees(cpu->context, &cpu->growth.trees, &task->layout, &task->data,
                             cpu->scores);
  }
  const double work = 2.0 * (double)task->data.rows * task->objective.outputs;
  esp_parallel(cpu->context, cpu->nodes->count, work, add_leaf, cpu);
  return esp_ok(cpu->context);
}
