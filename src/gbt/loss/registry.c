#include "gbt/loss/registry.h"

#include "base/threads.h"

const gbt_loss gbt_losses[GBT_LOSSES] = {
#define GBT_LOSS(loss, kind, ...) {.name = #loss, __VA_ARGS__},
#include "gbt/loss/list.h"
#undef GBT_LOSS
};

enum { ROWS_PER_TASK = 16 * GBT_BLOCK_ROWS };

typedef struct {
  const gbt_objective *objective;
  const gbt_outcome *outcome;
  const double *scores;
  gbt_gradient *gradients;
  esp_simd simd;
} gradient_job;

ESP_VECTORISE(gbt_block_gradients, (int32_t id, const gbt_objective *objective, gbt_block block),
              (id, objective, block));

static void compute_gradients(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gradient_job *job = data;
  const gbt_outcome *outcome = job->outcome;
  double ones[GBT_BLOCK_ROWS];
  for (int32_t i = 0; i < GBT_BLOCK_ROWS; i++) ones[i] = 1;
  const int64_t end = esp_min((task + 1) * ROWS_PER_TASK, outcome->rows);
  for (int64_t row = task * ROWS_PER_TASK; row < end; row += GBT_BLOCK_ROWS) {
    const gbt_block block = {.scores = job->scores + row,
                             .y = outcome->y + row,
                             .weights = outcome->weights ? outcome->weights + row : ones,
                             .gradients = job->gradients + row,
                             .stride = outcome->rows,
                             .count = (int32_t)esp_min(GBT_BLOCK_ROWS, end - row)};
    gbt_block_gradients_on[job->simd](job->objective->id, job->objective, block);
  }
}

bool gbt_host_gradients(esp_context *context, const gbt_objective *objective,
                        const gbt_outcome *outcome, const void *prepared, const double *scores,
                        gbt_gradient *gradients) {
  if (gbt_is_joint(objective->loss)) {
    return objective->loss->gradients(context, objective, outcome, prepared, scores, gradients);
  }
  gradient_job job = {objective, outcome, scores, gradients, context->simd};
  return esp_parallel_rows(context, outcome->rows, ROWS_PER_TASK, objective->score_width,
                           compute_gradients, &job);
}
