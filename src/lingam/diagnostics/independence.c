#include "lingam/backend/hsic.h"

#include "base/threads.h"
#include "lingam/diagnostics/bandwidth.h"

enum { TILE = LINGAM_HSIC_TILE, LANES = LINGAM_HSIC_LANES, BANDWIDTH_ROWS = 100 };

typedef struct {
  esp_context *context;
  lingam_hsic_data data;
  const double *x;
  bool first_rows;
  const lingam_hsic_card *card; // or NULL on the CPU
  lingam_hsic_tile tile;
  double *sums;
} hsic_job;

static void scale_column(void *data, int64_t column, int32_t thread) {
  (void)thread;
  const hsic_job *job = data;
  const int64_t n = job->data.rows;
  const double *x = job->x + column * n;
  double *values = job->data.values + column * job->data.padded;
  memcpy(values, x, (size_t)n * sizeof *x);
  double width = job->first_rows ? lingam_bandwidth(values, esp_min(n, BANDWIDTH_ROWS)) : 0;
  if (width == 0) width = lingam_bandwidth(values, n);
  for (int64_t row = 0; row < n; row++) values[row] = x[row] / width;
}

// `at` is the first of LANES values in some column.
ESP_INLINE void sum_rows(const hsic_job *job, int64_t at) {
  const double *own = job->data.values + at, *column = own - at % job->data.padded;
  double sums[LANES] = {0};
  for (int32_t b = 0; b < job->data.rows; b++) {
#pragma omp simd
    for (int32_t lane = 0; lane < LANES; lane++)
      sums[lane] += lingam_hsic_entry(own[lane], column[b]);
  }
  memcpy(job->sums + at, sums, sizeof sums);
}
ESP_VECTORISE(sum_rows, (const hsic_job *job, int64_t at), (job, at));

static void rows_task(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const hsic_job *job = data;
  sum_rows_on[job->context->simd](job, index * LANES);
}

// The centred entries (a, b) of some columns, for LANES rows from `a` on. Those with b >= a are 0.
ESP_INLINE void centre(lingam_hsic_data data, int32_t first, int32_t count, int64_t a, int64_t b,
                       double entries[TILE][LANES]) {
  for (int32_t k = 0; k < count; k++) {
#pragma omp simd
    for (int32_t lane = 0; lane < LANES; lane++) {
      entries[k][lane] = lingam_hsic_centred(&data, first + k, a + lane, b);
    }
    for (int64_t lane = 0; lane <= b - a; lane++) entries[k][lane] = 0;
  }
}

ESP_INLINE void sum_tile(const hsic_job *job, int64_t a) {
  const lingam_hsic_tile tile = job->tile;
  const bool diagonal = tile.first == tile.second;
  double sums[LINGAM_HSIC_SUMS][LANES] = {{0}}, firsts[TILE][LANES], seconds[TILE][LANES];
  for (int64_t b = 0; b < a + LANES; b++) {
    centre(job->data, tile.first, tile.firsts, a, b, firsts);
    if (!diagonal) centre(job->data, tile.second, tile.seconds, a, b, seconds);
    for (int64_t i = 0; i < tile.firsts; i++) {
      for (int64_t j = 0; j < (diagonal ? i : tile.seconds); j++) {
        const double *other = diagonal ? firsts[j] : seconds[j];
#pragma omp simd
        for (int32_t lane = 0; lane < LANES; lane++) {
          const double product = firsts[i][lane] * other[lane];
          sums[2 * (i * TILE + j)][lane] += product;
          sums[2 * (i * TILE + j) + 1][lane] += product * product;
        }
      }
    }
  }
  for (int32_t k = 0; k < LINGAM_HSIC_SUMS; k++) {
    memcpy(job->sums + k * job->data.padded + a, sums[k], sizeof sums[k]);
  }
}
ESP_VECTORISE(sum_tile, (const hsic_job *job, int64_t a), (job, a));

// The longest rows go first, which evens out the threads.
static void tile_task(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const hsic_job *job = data;
  sum_tile_on[job->context->simd](job, job->data.padded - (index + 1) * LANES);
}

static bool pass_over_rows(hsic_job *job) {
#ifdef ESP_CUDA
  if (job->card) return lingam_hsic_cuda_rows(job->card, job->sums);
#endif
  return esp_parallel_polled(job->context, job->data.columns * job->data.padded / LANES,
                             2.0 * LANES * job->data.rows, rows_task, job);
}

static bool pass_over_tile(hsic_job *job) {
#ifdef ESP_CUDA
  if (job->card) return lingam_hsic_cuda_tile(job->card, job->tile, job->sums);
#endif
  return esp_parallel_polled(job->context, job->data.padded / LANES, 16.0 * LANES * job->data.rows,
                             tile_task, job);
}

static double total(const double *values, int64_t count) {
  double sum = 0;
  for (int64_t k = 0; k < count; k++) sum += values[k];
  return sum;
}

// Turns the row sums into offsets, and finds 1 less the mean of each K off its diagonal.
static bool find_offsets(hsic_job *job, double *contrasts) {
  const lingam_hsic_data *data = &job->data;
  const double n = data->rows;
  job->sums = data->offsets;
  if (!pass_over_rows(job)) return false;
  for (int32_t column = 0; column < data->columns; column++) {
    double *offsets = data->offsets + column * data->padded;
    const double all = total(offsets, data->rows);
    contrasts[column] = 1 - (all - n) / (n * (n - 1));
    for (int64_t a = 0; a < data->padded; a++) offsets[a] = offsets[a] / n - all / (2 * n * n);
  }
#ifdef ESP_CUDA
  if (job->card) lingam_hsic_cuda_offsets(job->card, data->offsets);
#endif
  return esp_ok(job->context);
}

static void finish_tile(const hsic_job *job, double *statistics, double *variances) {
  const lingam_hsic_data *data = &job->data;
  const double n = data->rows;
  const double scale = 2 * (n - 4) * (n - 5) / (n * (n - 1) * (n - 2) * (n - 3));
  for (int32_t k = 0; k < TILE * TILE; k++) {
    const int32_t i = job->tile.first + k / TILE, j = job->tile.second + k % TILE;
    if (i >= data->columns || j >= i) continue;
    const double *products = job->sums + 2 * data->padded * k, *squares = products + data->padded;
    double diagonal = 0;
    for (int64_t a = 0; a < data->rows; a++) {
      diagonal += lingam_hsic_centred(data, i, a, a) * lingam_hsic_centred(data, j, a, a);
    }
    const int64_t pair = (int64_t)i * data->columns + j;
    statistics[pair] = (2 * total(products, data->rows) + diagonal) / n;
    variances[pair] = scale * 2 * total(squares, data->rows) / (n * (n - 1));
  }
}

bool lingam_hsic(esp_context *context, const double *x, int32_t rows, int32_t columns,
                 bool first_rows, double *statistics, double *means, double *variances) {
  const int64_t padded = esp_ceil_div(rows, LANES) * LANES;
  hsic_job job = {.context = context,
                  .data = {rows, columns, padded, ESP_NEW(context, double, (columns * padded)),
                           ESP_NEW(context, double, (columns * padded))},
                  .x = x,
                  .first_rows = first_rows};
  double *contrasts = ESP_NEW(context, double, columns);
  double *tile_sums = ESP_NEW(context, double, (LINGAM_HSIC_SUMS * padded));
  if (!esp_parallel_polled(context, columns, 500.0 * rows, scale_column, &job)) return false;
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) job.card = lingam_hsic_cuda_open(context, &job.data);
#endif
  if (!esp_ok(context) || !find_offsets(&job, contrasts)) return false;
  job.sums = tile_sums;
  const double tiles = (double)esp_ceil_div(columns, TILE);
  for (int32_t first = 0, done = 0; first < columns; first += TILE) {
    for (int32_t second = 0; second <= first; second += TILE) {
      job.tile = (lingam_hsic_tile){first, (int32_t)esp_min(TILE, columns - first), second,
                                    (int32_t)esp_min(TILE, columns - second)};
      if (!esp_poll(context, ++done / (1 + tiles * (tiles + 1) / 2)) || !pass_over_tile(&job)) {
        return false;
      }
      finish_tile(&job, statistics, variances);
    }
  }
  for (int64_t i = 0; i < columns; i++) {
    for (int64_t j = 0; j < i; j++) means[i * columns + j] = contrasts[i] * contrasts[j] / rows;
  }
  return true;
}
