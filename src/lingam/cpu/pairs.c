// Passes over the residuals of pairs of columns: their entropies, and elimination.
#include "lingam/cpu/steps.h"

enum { PAIRS_PER_TASK = 8 };

// A task is a few pairs over one chunk.
typedef struct {
  const lingam_engine *engine;
  const lingam_pair *pairs;
  int64_t count;
  lingam_means *means; // NULL asks for elimination
} pair_job;

ESP_INLINE void eliminate_chunk(double *x, float *rounded, const double *y, int32_t rows,
                                double rho, double scale) {
#pragma omp simd
  for (int32_t row = 0; row < rows; row++) {
    x[row] = lingam_residual(x[row], y[row], rho, scale);
    rounded[row] = (float)x[row];
  }
}

ESP_INLINE void exact_chunk(const double *x, const double *y, int32_t rows, const lingam_pair *pair,
                            double weight, lingam_means *total) {
  const double rho = pair->rho, scale = pair->scale;
  double size[LINGAM_STRANDS] = {0}, gauss[LINGAM_STRANDS] = {0}, product[LINGAM_STRANDS];
  for (int32_t s = 0; s < LINGAM_STRANDS; s++) product[s] = 1;
  for (int32_t row = 0; row < rows; row += LINGAM_STRANDS) {
#pragma omp simd simdlen(32)
    for (int32_t s = 0; s < LINGAM_STRANDS; s++) {
      const double u = lingam_residual(x[row + s], y[row + s], rho, scale);
      lingam_exact_add(u, &size[s], &product[s], &gauss[s]);
    }
  }
#pragma omp simd
  for (int32_t s = 0; s < LINGAM_STRANDS; s++) {
    size[s] = lingam_exact_log_cosh(size[s], product[s], rows / LINGAM_STRANDS);
  }
  lingam_means means = {0, 0};
  for (int32_t s = 0; s < LINGAM_STRANDS; s++) {
    means.log_cosh += (int64_t)(size[s] * weight);
    means.gauss += (int64_t)(gauss[s] * weight);
  }
  lingam_add_atomically(&total->log_cosh, means.log_cosh);
  lingam_add_atomically(&total->gauss, means.gauss);
}

ESP_INLINE void screen_chunk(const float *x, const float *y, int32_t rows, const lingam_pair *pair,
                             float weight, lingam_means *total) {
  const float rho = (float)pair->rho, scale = (float)pair->scale;
  float size[LINGAM_STRANDS] = {0}, gauss[LINGAM_STRANDS] = {0}, product[LINGAM_STRANDS];
  for (int32_t s = 0; s < LINGAM_STRANDS; s++) product[s] = 1;
  for (int32_t first = 0; first < rows; first += LINGAM_RUN * LINGAM_STRANDS) {
    float run_size[LINGAM_STRANDS] = {0}, run_gauss[LINGAM_STRANDS] = {0};
    for (int32_t row = first; row < first + LINGAM_RUN * LINGAM_STRANDS; row += LINGAM_STRANDS) {
#pragma omp simd simdlen(32)
      for (int32_t s = 0; s < LINGAM_STRANDS; s++) {
        const float u = (x[row + s] - rho * y[row + s]) * scale;
        lingam_screen_add(u, &run_size[s], &product[s], &run_gauss[s]);
      }
    }
#pragma omp simd
    for (int32_t s = 0; s < LINGAM_STRANDS; s++) size[s] += run_size[s], gauss[s] += run_gauss[s];
  }
#pragma omp simd
  for (int32_t s = 0; s < LINGAM_STRANDS; s++) {
    size[s] = lingam_screen_log_cosh(size[s], product[s], rows / LINGAM_STRANDS);
  }
  lingam_means means = {0, 0};
  for (int32_t s = 0; s < LINGAM_STRANDS; s++) {
    means.log_cosh += (int64_t)(size[s] * weight);
    means.gauss += (int64_t)(gauss[s] * weight);
  }
  lingam_add_atomically(&total->log_cosh, means.log_cosh);
  lingam_add_atomically(&total->gauss, means.gauss);
}

ESP_INLINE void pair_chunk(const pair_job *job, int64_t index, int64_t chunk) {
  const lingam_cpu_state *state = job->engine->state;
  const lingam_pair *pair = &job->pairs[index];
  const lingam_table *table = &job->engine->tables[pair->table];
  const int32_t rows = lingam_chunk_rows(table, chunk);
  if (rows <= 0) return;
  const int64_t starts[2] = {lingam_column_start(table, pair->x) + chunk * LINGAM_CHUNK,
                             lingam_column_start(table, pair->y) + chunk * LINGAM_CHUNK};
  if (!job->means) {
    eliminate_chunk(state->columns + starts[0], state->rounded + starts[0],
                    state->columns + starts[1], rows, pair->rho, pair->scale);
    return;
  }
  const double weight = LINGAM_UNIT / table->rows;
  for (int32_t side = 0; side < 2; side++) {
    const int64_t x = starts[side], y = starts[1 - side];
    lingam_means *total = &job->means[2 * index + side];
    if (pair->exact) {
      exact_chunk(state->columns + x, state->columns + y, rows, pair, weight, total);
    } else {
      screen_chunk(state->rounded + x, state->rounded + y, rows, pair, (float)weight, total);
    }
  }
}
ESP_VECTORISE(pair_chunk, (const pair_job *job, int64_t index, int64_t chunk), (job, index, chunk));

static void pair_task(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const pair_job *job = data;
  const int64_t tasks = esp_ceil_div(job->count, PAIRS_PER_TASK);
  const int64_t first = index % tasks * PAIRS_PER_TASK;
  for (int64_t pair = first; pair < esp_min(first + PAIRS_PER_TASK, job->count); pair++) {
    pair_chunk_on[job->engine->context->simd](job, pair, index / tasks);
  }
}

static bool run_pairs(pair_job *job, double nanoseconds_per_row) {
  const lingam_engine *engine = job->engine;
  const int64_t tasks = esp_ceil_div(job->count, PAIRS_PER_TASK) * lingam_chunk_count(engine);
  const double rows = (double)esp_min(engine->longest, LINGAM_CHUNK);
  return esp_parallel_polled(engine->context, tasks, PAIRS_PER_TASK * rows * nanoseconds_per_row,
                             pair_task, job);
}

bool lingam_cpu_eliminate(lingam_engine *engine, const lingam_pair *pairs, int64_t count) {
  pair_job job = {engine, pairs, count, NULL};
  return run_pairs(&job, 0.5);
}

bool lingam_cpu_entropy(lingam_engine *engine, const lingam_pair *pairs, int64_t count,
                        lingam_means *means) {
  memset(means, 0, 2 * (size_t)count * sizeof *means);
  pair_job job = {engine, pairs, count, means};
  return run_pairs(&job, 3);
}
