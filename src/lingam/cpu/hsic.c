// The two passes of HSIC, with a vector lane for each row a.
#include "lingam/backend/hsic.h"

#include "base/threads.h"

enum { TILE = LINGAM_HSIC_TILE, LANES = LINGAM_HSIC_LANES };

typedef struct {
  esp_simd simd;
  lingam_hsic_data data;
  lingam_hsic_tile tile;
  double *sums;
} hsic_job;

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
  sum_rows_on[job->simd](job, index * LANES);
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
  sum_tile_on[job->simd](job, job->data.padded - (index + 1) * LANES);
}

static bool pass_over_rows(const lingam_hsic_backend *backend) {
  hsic_job job = {backend->context->simd, backend->data, {0}, backend->data.offsets};
  return esp_parallel_polled(backend->context, job.data.columns * job.data.padded / LANES,
                             2.0 * LANES * job.data.rows, rows_task, &job);
}

static bool pass_over_tile(const lingam_hsic_backend *backend, lingam_hsic_tile tile,
                           double *sums) {
  hsic_job job = {backend->context->simd, backend->data, tile, sums};
  return esp_parallel_polled(backend->context, job.data.padded / LANES,
                             16.0 * LANES * job.data.rows, tile_task, &job);
}

bool lingam_cpu_hsic_open(lingam_hsic_backend *backend) {
  backend->sum_rows = pass_over_rows;
  backend->sum_tile = pass_over_tile;
  return true;
}
