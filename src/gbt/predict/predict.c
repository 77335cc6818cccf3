#include "gbt/predict/predict.h"

#include "base/threads.h"
#include "gbt/predict/walk.h"

typedef struct {
  gbt_walk walk;
  double *scores;
  int64_t tile;
} predict_job;

static void predict_tile(void *data, int64_t tile, int32_t thread) {
  (void)thread;
  const predict_job *job = data;
  const gbt_trees *trees = job->walk.trees;
  const int64_t first = tile * job->tile, all_rows = job->walk.data->rows;
  const int32_t rows = (int32_t)esp_min(job->tile, all_rows - first);
  for (int32_t tree = 0; tree < trees->count; tree++) {
    gbt_walk_tree(&job->walk, tree, first, rows,
                  job->scores + tree % trees->outputs * all_rows + first);
  }
}

bool gbt_cpu_add_trees(esp_context *context, const gbt_trees *trees, const gbt_table *table,
                       double *scores) {
  const int64_t rows = table->codes.rows;
  // A large tile reads the trees less often.
  enum { TILES_PER_THREAD = 8 };
  const int64_t tile =
      esp_rows_per_task(context, rows, GBT_LEAST_TILE, GBT_WALK_TILE, TILES_PER_THREAD);
  predict_job job = {gbt_plan_walk(context, trees, table), scores, tile};
  if (rows < GBT_FEW_ROWS) {
    gbt_walk_few_rows(&job.walk, scores);
    return esp_ok(context);
  }
  return esp_parallel_polled(context, esp_ceil_div(rows, tile), 4.0 * (double)tile * trees->count,
                             predict_tile, &job);
}

bool gbt_add_model(esp_context *context, const gbt_model *model, const gbt_table *table,
                   double *scores) {
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) return gbt_cuda_add_model(context, model, table, scores);
#endif
  return gbt_cpu_add_trees(context, &model->trees, table, scores);
}

bool gbt_add_model_to_uncoded(esp_context *context, const gbt_model *model,
                              const gbt_predictors *table, const gbt_layout *layout,
                              double *scores) {
#ifdef ESP_CUDA
  if (context->device != ESP_CPU &&
      gbt_cuda_add_model_to_uncoded(context, model, table, layout, scores))
    return true;
#endif
  const int64_t rows = table->rows, bytes = gbt_dense_bytes(layout, rows);
  uint8_t *dense = ESP_ROOM(context, uint8_t, bytes);
  const gbt_table coded = {.layout = *layout,
                           .codes = {layout->features, rows, gbt_stride(rows), dense, NULL, NULL}};
  esp_touch_pages(context, dense, bytes);
  return esp_ok(context) && gbt_encode(context, table, layout, &coded.codes) &&
         gbt_add_model(context, model, &coded, scores);
}
