#include "gbt/predict/leaves.h"

#include "base/threads.h"

// A tile's codes stay in the cache while the trees pass over it.
enum { TILE = 512 };

typedef struct {
  const gbt_trees *trees;
  const gbt_codes *data;
  int32_t *leaves;
} leaves_job;

static void find_in_tile(void *data, int64_t tile, int32_t thread) {
  (void)thread;
  const leaves_job *job = data;
  const int64_t rows = job->data->rows, end = esp_min((tile + 1) * TILE, rows);
  for (int64_t column = 0; column < job->trees->count; column++) {
    const int32_t tree = gbt_tree_in_column(job->trees, column);
    for (int64_t row = tile * TILE; row < end; row++) {
      job->leaves[column * rows + row] = gbt_leaf_number(job->trees, tree, job->data, row);
    }
  }
}

bool gbt_find_leaves(esp_context *context, const gbt_model *model, const gbt_table *table,
                     int32_t *leaves) {
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) return gbt_cuda_find_leaves(context, model, table, leaves);
#endif
  leaves_job job = {&model->trees, &table->codes, leaves};
  return esp_parallel_polled(context, esp_ceil_div(table->codes.rows, TILE),
                             30.0 * TILE * model->trees.count, find_in_tile, &job);
}
