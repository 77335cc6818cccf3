#include "lingam/cpu/steps.h"

typedef struct {
  const lingam_backend *backend;
  const lingam_source *source;
} gather_job;

static void gather_column(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const gather_job *job = data;
  const lingam_cpu_state *state = job->backend->state;
  const lingam_source source = *job->source;
  const lingam_table table = job->backend->tables[index / job->backend->columns];
  const int32_t column = (int32_t)(index % job->backend->columns);
  double *values = state->columns + lingam_column_start(&table, column);
  for (int32_t row = 0; row < table.rows; row++) {
    values[row] = lingam_source_value(&source, &table, column, row);
  }
}

bool lingam_cpu_open(lingam_backend *backend, const lingam_source *source) {
  static const lingam_operations operations = {lingam_cpu_correlate, lingam_cpu_residualise,
                                               lingam_cpu_entropy, lingam_cpu_mutual_information};
  esp_context *context = backend->context;
  lingam_cpu_state *state = ESP_NEW(context, lingam_cpu_state, 1);
  if (!state) return false;
  state->columns = ESP_NEW(context, double, backend->cells);
  state->floats = ESP_NEW(context, float, backend->cells);
  backend->operations = &operations;
  backend->rows_per_call = 1e4 * context->threads;
  backend->state = state;
  gather_job job = {backend, source};
  return esp_parallel_polled(context, (int64_t)backend->table_count * backend->columns,
                             3.0 * backend->longest, gather_column, &job);
}
