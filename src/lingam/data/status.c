// A column's variance inflation is 1 over the share of its variance that all the others leave.
// That share does not depend on the order of the columns, as the pivots of the factor would.
#include "base/threads.h"
#include "lingam/data/batch.h"
#include "lingam/math/cholesky.h"

typedef struct {
  lingam_batch *batch;
  lingam_factor *factors;
  double *inflation; // [table][column]
  double *scratch;   // [table][column]
  int32_t first;
} inflation_job;

// Row k of the inverse factor is (-slopes, 1) over the root of the variance left, and the squares
// in a column of that inverse add up to the inflation.
static void add_inflation(void *data, int64_t table, int32_t thread) {
  (void)thread;
  const inflation_job *job = data;
  const int32_t p = job->batch->backend.columns;
  lingam_status *status = &job->batch->statuses[table];
  double *inflation = job->inflation + table * p, *slopes = job->scratch + table * p;
  const int32_t end = (int32_t)esp_min(job->first + LINGAM_FACTOR_ROWS, p);
  for (int32_t k = job->first; k < end && status->kind == LINGAM_VALID; k++) {
    const double *correlations = job->batch->correlations + (table * p + k) * p;
    const double variance = lingam_factor_append(&job->factors[table], k, correlations);
    int32_t worst = k;
    inflation[k] = variance > LINGAM_COLLINEAR_TOLERANCE ? 1 / variance : (double)INFINITY;
    if (variance > LINGAM_COLLINEAR_TOLERANCE) {
      lingam_factor_slopes(&job->factors[table], k, slopes);
      for (int32_t j = 0; j < k; j++) {
        inflation[j] += slopes[j] * slopes[j] * inflation[k];
        if (inflation[j] > inflation[worst]) worst = j;
      }
    }
    if (inflation[worst] * LINGAM_COLLINEAR_TOLERANCE > 1)
      *status = (lingam_status){LINGAM_COLLINEAR, worst};
  }
}

bool lingam_check_collinearity(lingam_batch *batch) {
  esp_context *context = batch->backend.context;
  const int32_t p = batch->backend.columns;
  const int64_t count = batch->backend.table_count;
  const esp_resource *mark = esp_mark(context);
  inflation_job job = {batch, lingam_factors_new(context, count, p),
                       ESP_NEW(context, double, (count * p)), ESP_NEW(context, double, (count * p)),
                       0};
  const double work = (double)esp_min(p, LINGAM_FACTOR_ROWS) * p * p;
  for (; job.first < p && esp_poll(context, ESP_NO_PROGRESS); job.first += LINGAM_FACTOR_ROWS) {
    esp_parallel_polled(context, count, work, add_inflation, &job);
  }
  esp_release_to(context, mark);
  return esp_ok(context);
}
