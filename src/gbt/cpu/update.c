// Adding a round's trees to the scores. Mostly the rows walk the trees, as in prediction. Where
// that walk is slow and every row was sampled, each leaf adds its value to its own list of rows
// instead.
#include "gbt/cpu/state.h"
#include "gbt/predict/predict.h"
#include "gbt/predict/walk.h"

enum { PREFETCH_DISTANCE = 16 };

static void add_leaf(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  if (cpu->grower.growth.trees.routes[index].left != index) return;
  const gbt_node node = cpu->grower.growth.nodes[index];
  const double value = cpu->grower.growth.trees.values[index];
  const int32_t *rows = gbt_cpu_rows(cpu, node.output, node.depth) + node.begin;
  double *scores = cpu->booster->scores + node.output * cpu->table->codes.rows;
  for (int32_t i = 0; i < node.rows; i++) {
    if (i < node.rows - PREFETCH_DISTANCE)
      __builtin_prefetch(scores + rows[i + PREFETCH_DISTANCE], 1);
    scores[rows[i]] += value;
  }
}

bool gbt_cpu_update(gbt_cpu *cpu) {
  const gbt_table *table = cpu->table;
  if (cpu->sampled_rows < table->codes.rows || gbt_only_byte_thresholds(&table->layout)) {
    return gbt_cpu_add_trees(cpu->context, &cpu->grower.growth.trees, table, cpu->booster->scores);
  }
  const double work = 2.0 * (double)table->codes.rows * cpu->trees;
  esp_parallel(cpu->context, cpu->grower.nodes->count, work, add_leaf, cpu);
  return esp_ok(cpu->context);
}
