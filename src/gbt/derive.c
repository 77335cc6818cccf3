#include "gbt/derive.h"

#include "gbt/loss/link.h"
#include "gbt/loss/registry.h"

// A level's mean is shrunk as if it had so many more rows, of the average hessian, at the mean of
// all.
static const double PRIOR_ROWS = 5;

static const gbt_gradient *first_gradients(esp_context *context, const gbt_derive_task *task) {
  const gbt_objective *objective = task->objective;
  const gbt_outcome *outcome = task->outcome;
  const gbt_loss *loss = objective->loss;
  double *scores = ESP_NEW(context, double, outcome->rows * objective->score_width);
  gbt_gradient *gradients =
      ESP_NEW(context, gbt_gradient, outcome->rows * objective->trees_per_round);
  const void *prepared = loss->prepare ? loss->prepare(context, objective, outcome) : NULL;
  if (!esp_ok(context)) return NULL;
  gbt_start_scores(task->base_scores, objective->score_width, outcome, scores);
  if (gbt_is_joint(loss))
    return loss->gradients(context, objective, outcome, prepared, scores, gradients) ? gradients
                                                                                     : NULL;
  for (int64_t row = 0; row < outcome->rows; row++) {
    const double weight = gbt_weight(outcome, row);
    gbt_block_gradients(
        objective->id, objective,
        (gbt_block){scores + row, outcome->y + row, &weight, gradients + row, outcome->rows, 1});
  }
  return gradients;
}

static void find_priors(const gbt_learning *learning, int32_t output, gbt_prior *priors) {
  gbt_level_sums by_fold[GBT_MOST_INNER_FOLDS + 1] = {{0, 0, 0}};
  for (int64_t row = 0; row < learning->codes.rows; row++) {
    const gbt_level_term term = gbt_gradient_term(learning, output, row);
    gbt_add_level_term(&by_fold[term.fold], term);
  }
  for (int32_t fold = 0; fold <= learning->folds; fold++) {
    const gbt_level_sums rest = gbt_without_fold(by_fold, learning->folds, fold);
    priors[fold] = (gbt_prior){-rest.g / rest.h, PRIOR_ROWS * rest.h / rest.rows};
  }
}

gbt_derived_values *gbt_learn_derived(esp_context *context, const gbt_derive_task *task,
                                      gbt_derived *columns, const int32_t *outputs, int32_t count) {
  gbt_learning learning = {.codes = task->table->codes,
                           .weights = task->outcome->weights,
                           .inner_folds = task->inner_folds,
                           .gradients = first_gradients(context, task),
                           .columns = columns,
                           .outputs = outputs,
                           .output_count = task->objective->trees_per_round,
                           .count = count};
  for (int64_t row = 0; row < learning.codes.rows; row++)
    learning.folds = (int32_t)esp_max(learning.folds, task->inner_folds[row]);
  const int64_t width = learning.folds + 1;
  gbt_prior *priors = ESP_NEW(context, gbt_prior, learning.output_count * width);
  if (!learning.gradients || !priors) return NULL;
  for (int32_t output = 0; output < learning.output_count; output++)
    find_priors(&learning, output, priors + output * width);
  learning.priors = priors;
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) {
    gbt_derived_values *values = gbt_cuda_learn_derived(context, task->table, &learning);
    if (values || !esp_ok(context)) return values;
  }
#endif
  return gbt_cpu_learn_derived(context, task->table, &learning);
}
