// Summing terms on the CPU. A thread copies a tile's share of the cells that a batch adds to, walks
// the batch, and copies them back.
#include "base/threads.h"
#include "gbt/predict/shap/walk.h"

enum { CLEARED_AT_ONCE = 1 << 16 };

static const double NANOSECONDS_PER_TERM = 100;

typedef struct {
  const gbt_shap_task *task;
  const gbt_shap_plan *plan;
  double *result;
  esp_simd simd;
  const gbt_route **readers; // of each slot: a split on its feature, or NULL for a pair
  // For each thread
  gbt_shap_frame *frames;
  gbt_lanes *slots;
  uint32_t *codes;
} shap_job;

ESP_INLINE void walk_passes(gbt_shap_tile tile, bool pairs, const gbt_shap_batch *batch) {
  tile.whole = true;
  tile.pairs = pairs;
  for (int32_t pass = 0; pass < batch->pass_count; pass++) gbt_shap_walk(&tile, batch, pass);
}

ESP_INLINE void walk_batch(const gbt_shap_tile *tile, const gbt_shap_batch *batch) {
  if (tile->pairs) {
    walk_passes(*tile, true, batch);
  } else {
    walk_passes(*tile, false, batch);
  }
}
ESP_VECTORISE(walk_batch, (const gbt_shap_tile *tile, const gbt_shap_batch *batch), (tile, batch));

static void explain_tile(void *data, int64_t index, int32_t thread) {
  const shap_job *job = data;
  const gbt_shap_batch *batch = &job->plan->batch;
  const gbt_codes *table = &job->task->table->codes;
  const int64_t first = index * GBT_TILE_ROWS, rows = esp_min(GBT_TILE_ROWS, table->rows - first);
  const int64_t own_slots = (int64_t)thread * job->plan->most.slot_count;
  uint32_t *codes = job->codes + own_slots * GBT_TILE_ROWS;
  const gbt_shap_tile tile = {.frames = job->frames + (int64_t)thread * job->plan->depth,
                              .level_sets = job->task->model->trees.level_sets,
                              .slots = job->slots + own_slots,
                              .pairs = job->task->pairs,
                              .codes = codes};
  const size_t bytes = (size_t)rows * sizeof(double);
  for (int64_t slot = 0; slot < batch->slot_count; slot++) {
    memcpy(tile.slots[slot], job->result + batch->cells[slot] * table->rows + first, bytes);
    // Spare lanes repeat the last row.
    for (int64_t lane = 0; job->readers[slot] && lane < GBT_TILE_ROWS; lane++) {
      codes[slot * GBT_TILE_ROWS + lane] =
          gbt_route_code(*job->readers[slot], table, first + esp_min(lane, rows - 1));
    }
  }
  walk_batch_on[job->simd](&tile, batch);
  for (int64_t slot = 0; slot < batch->slot_count; slot++) {
    memcpy(job->result + batch->cells[slot] * table->rows + first, tile.slots[slot], bytes);
  }
}

static int64_t result_length(const gbt_shap_task *task) {
  return gbt_shap_cells(task) * task->table->codes.rows;
}

static void clear_some(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const shap_job *job = data;
  const int64_t first = index * CLEARED_AT_ONCE;
  const int64_t count = esp_min(CLEARED_AT_ONCE, result_length(job->task) - first);
  memset(job->result + first, 0, (size_t)count * sizeof(double));
}

static void find_readers(const gbt_shap_batch *batch, const gbt_route **readers) {
  for (int32_t slot = 0; slot < batch->slot_count; slot++) readers[slot] = NULL;
  for (int32_t k = 0; k < batch->step_count; k++) {
    readers[batch->steps[k].slot] = &batch->steps[k].route;
  }
}

bool gbt_cpu_shap(esp_context *context, const gbt_shap_task *task, gbt_shap_plan *plan,
                  double *result) {
  const int64_t tiles = esp_ceil_div(task->table->codes.rows, GBT_TILE_ROWS);
  // A lone tile runs on the calling thread.
  const int64_t threads = tiles > 1 ? context->threads : 1, slots = plan->most.slot_count;
  shap_job job = {.task = task,
                  .plan = plan,
                  .result = result,
                  .simd = context->simd,
                  .readers = ESP_NEW(context, const gbt_route *, slots),
                  .frames = ESP_NEW(context, gbt_shap_frame, threads * plan->depth),
                  .slots = ESP_NEW(context, gbt_lanes, threads * slots),
                  .codes = ESP_NEW(context, uint32_t, threads * slots * GBT_TILE_ROWS)};
  esp_parallel_polled(context, esp_ceil_div(result_length(task), CLEARED_AT_ONCE),
                      4.0 * CLEARED_AT_ONCE, clear_some, &job);
  while (esp_ok(context) && gbt_shap_plan_next(plan)) {
    find_readers(&plan->batch, job.readers);
    const double work = NANOSECONDS_PER_TERM * plan->batch.term_count;
    if (!esp_parallel_polled(context, tiles, work, explain_tile, &job)) break;
    esp_poll(context, (double)plan->terms_planned / (double)plan->terms);
  }
  return esp_ok(context);
}
