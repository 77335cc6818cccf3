#include "base/simd.h"
#include "base/threads.h"
#include "lingam/data/batch.h"

typedef struct {
  const lingam_source *source;
  int32_t simd;
  lingam_status_kind *kinds;
} scan_job;

ESP_INLINE void scan(const scan_job *job, int64_t column) {
  const int32_t rows = job->source->rows;
  lingam_partials partials;
  double lowest = 0, highest = 0;
  lingam_range(job->source->values + column * rows, rows, &partials, &lowest, &highest);
  if (lingam_total(&partials) != 0) {
    job->kinds[column] = LINGAM_NOT_FINITE;
  } else if (!lingam_varies(lowest, highest)) {
    job->kinds[column] = LINGAM_CONSTANT;
  }
}
ESP_VECTORISE(scan, (const scan_job *job, int64_t column), (job, column));

static void scan_column(void *data, int64_t column, int32_t thread) {
  (void)thread;
  const scan_job *job = data;
  scan_on[job->simd](job, column);
}

bool lingam_check_source(esp_context *context, const lingam_source *source, lingam_status *status) {
  scan_job job = {source, context->simd, ESP_NEW(context, lingam_status_kind, source->variables)};
  if (!esp_parallel_polled(context, source->variables, 0.3 * source->rows, scan_column, &job)) {
    return false;
  }
  for (int32_t column = source->variables - 1; column >= 0; column--) {
    if (job.kinds[column] != LINGAM_VALID) *status = (lingam_status){job.kinds[column], column};
  }
  return true;
}
