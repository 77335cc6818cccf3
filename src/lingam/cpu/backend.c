#include "lingam/cpu/steps.h"

typedef struct {
  const lingam_engine *engine;
  const lingam_source *source;
} gather_job;

static void gather_column(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const gather_job *job = data;
  const lingam_cpu_state *state = job->engine->state;
  const lingam_source source = *job->source;
  const lingam_table table = job->engine->tables[index / job->engine->columns];
  const int32_t column = (int32_t)(index % job->engine->columns);
  double *values = state->columns + lingam_column_start(&table, column);
  for (int32_t row = 0; row < table.rows; row++) {
    values[row] = lingam_source_value(&source, &table, column, row);
  }
}

bool lingam_cpu_open(lingam_engine *engine, const lingam_source *source) {
  static const lingam_operations operations = {lingam_cpu_correlate, lingam_cpu_eliminate,
                                               lingam_cpu_entropy, lingam_cpu_dependence};
  esp_context *context = engine->context;
  lingam_cpu_state *state = ESP_NEW(context, lingam_cpu_state, 1);
  if (!state) return false;
  state->columns = ESP_NEW(context, double, engine->cells);
  state->rounded = ESP_NEW(context, float, engine->cells);
  engine->operations = &operations;
  engine->rows_per_call = 1e4 * context->threads;
  engine->state = state;
  gather_job job = {engine, source};
  return esp_parallel_polled(context, (int64_t)engine->table_count * engine->columns,
                             3.0 * engine->longest, gather_column, &job);
}
