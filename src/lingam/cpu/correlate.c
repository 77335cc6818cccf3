// Standardised columns and their Gram matrix.
#include "lingam/cpu/steps.h"

enum { TILE = 4, TILE_STRANDS = 8 };

typedef struct {
  const lingam_engine *engine;
  const lingam_table *tables;
  lingam_moments *moments;
  int64_t *products;
} correlate_job;

ESP_INLINE void standardise(const correlate_job *job, int64_t index) {
  const lingam_cpu_state *state = job->engine->state;
  const lingam_table *table = &job->tables[index / job->engine->columns];
  const int64_t start = lingam_column_start(table, (int32_t)(index % job->engine->columns));
  lingam_partials partials;
  job->moments[index] =
      lingam_standardise(state->columns + start, state->rounded + start, table, &partials);
}
ESP_VECTORISE(standardise, (const correlate_job *job, int64_t index), (job, index));

static void standardise_column(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const correlate_job *job = data;
  standardise_on[job->engine->context->simd](job, index);
}

// Adds the products of one column with TILE others over one chunk.
ESP_INLINE void multiply(const double *x, const double *const *y, int32_t rows, double weight,
                         int64_t *totals) {
  double sums[TILE][LINGAM_STRANDS];
  for (int32_t first = 0; first < LINGAM_STRANDS; first += TILE_STRANDS) {
    double held[TILE][TILE_STRANDS] = {{0}};
    for (int32_t row = first; row < rows; row += LINGAM_STRANDS) {
#pragma GCC unroll 4
      for (int32_t k = 0; k < TILE; k++) {
#pragma GCC unroll 8
        for (int32_t s = 0; s < TILE_STRANDS; s++) held[k][s] += x[row + s] * y[k][row + s];
      }
    }
    for (int32_t k = 0; k < TILE; k++) memcpy(&sums[k][first], held[k], sizeof held[k]);
  }
  for (int32_t k = 0; k < TILE; k++) {
    for (int32_t s = 0; s < LINGAM_STRANDS; s++) totals[k] += (int64_t)(sums[k][s] * weight);
  }
}
ESP_VECTORISE(multiply,
              (const double *x, const double *const *y, int32_t rows, double weight,
               int64_t *totals),
              (x, y, rows, weight, totals));

// One chunk of TILE neighbouring columns, against every column from them on.
static void multiply_band(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const correlate_job *job = data;
  const lingam_cpu_state *state = job->engine->state;
  const int32_t p = job->engine->columns;
  const int64_t bands = esp_ceil_div(p, TILE), chunks = lingam_chunk_count(job->engine);
  const int64_t which = index / bands / chunks, chunk = index / bands % chunks;
  const lingam_table *table = &job->tables[which];
  const int32_t rows = lingam_chunk_rows(table, chunk), first = (int32_t)(index % bands) * TILE;
  if (rows <= 0) return;
  const double *columns = state->columns + chunk * LINGAM_CHUNK, *y[TILE];
  for (int32_t k = 0; k < TILE; k++) {
    y[k] = columns + lingam_column_start(table, (int32_t)esp_min(first + k, p - 1));
  }
  for (int32_t i = first; i < p; i++) {
    int64_t totals[TILE] = {0};
    multiply_on[job->engine->context->simd](columns + lingam_column_start(table, i), y, rows,
                                            LINGAM_UNIT / table->rows, totals);
    for (int32_t k = 0; k < TILE && first + k <= i; k++) {
      lingam_add_atomically(&job->products[(which * p + i) * p + first + k], totals[k]);
    }
  }
}

bool lingam_cpu_correlate(lingam_engine *engine, int32_t first, int32_t count,
                          lingam_moments *moments, int64_t *products) {
  correlate_job job = {engine, engine->tables + first, moments, products};
  const int64_t p = engine->columns;
  return esp_parallel_polled(engine->context, count * p, 3.0 * engine->longest, standardise_column,
                             &job) &&
         esp_parallel_polled(engine->context,
                             count * lingam_chunk_count(engine) * esp_ceil_div(p, TILE),
                             0.5 * (double)p * LINGAM_CHUNK, multiply_band, &job);
}
