// Gradient boosting (Friedman, 2001). Each round fits trees to the gradients of the loss at the
// current scores, and adds them to the scores: see run_round(). The rest of this file decides how
// many rounds to queue at a time.
#include "gbt/trainer.h"

#include "gbt/base_score.h"
#include "gbt/metric/registry.h"

// Rounds are queued in runs of about this length, between which R may interrupt.
static const double SECONDS_PER_RUN = 0.1;

static bool run_round(gbt_backend *backend, gbt_booster *booster) {
  if (!backend->gradient(backend, booster)) return false;
  if (!backend->grow(backend, booster)) return false;
  if (booster->objective.loss->refit && !backend->refit(backend, booster)) return false;
  if (!backend->update(backend, booster)) return false;
  if (booster->backend_evaluates && !backend->evaluate(backend, booster)) return false;
  booster->round++;
  return true;
}

// Appends the metrics of the last `rounds` rounds to the history. Without `sums` the host
// evaluates, and `rounds` is 1.
static bool evaluate(gbt_backend *backend, gbt_booster *booster, const esp_sum *sums,
                     int32_t rounds) {
  esp_context *context = backend->context;
  const gbt_evaluation *evaluation = &booster->evaluation;
  const int64_t count = (int64_t)rounds * evaluation->count;
  if (count == 0) return true;
  const double *scores = sums ? NULL : backend->evaluated_scores(backend, booster);
  double *values = esp_vector_grow(context, evaluation->history, count);
  for (int64_t i = 0; i < count && esp_ok(context); i++) {
    const gbt_evaluator *evaluator = &evaluation->evaluators[i % evaluation->count];
    values[i] =
        sums ? gbt_mean_of_terms(evaluator, &sums[i]) : gbt_evaluate(context, evaluator, scores);
  }
  return esp_ok(context) && gbt_record_metrics(context, booster, rounds);
}

static bool run_rounds(gbt_backend *backend, gbt_booster *booster, int32_t rounds) {
  esp_context *context = backend->context;
  for (int32_t i = 0; i < rounds; i++) {
    if (!run_round(backend, booster)) return false;
  }
  gbt_grown grown;
  const esp_sum *sums = NULL;
  if (!backend->collect(backend, booster, &grown, &sums)) return false;
  if (grown.faults & GBT_FAULT_NOT_FINITE) {
    return esp_fail(context, ESP_ERROR_INPUT,
                    "The loss's gradients overflow. Lower `learning_rate`, or rescale the outcome "
                    "or `weights`.");
  }
  // Only the first round counts. In later ones the gradients spread because most rows are fitted.
  if (booster->round == 1) booster->imprecise = grown.faults & GBT_FAULT_IMPRECISE;
  return gbt_forest_append(context, &booster->forest, backend->table->layout.features, &grown) &&
         evaluate(backend, booster, booster->backend_evaluates ? sums : NULL, rounds);
}

// A run never passes the round at which the booster's own early stopping ends it.
static int32_t next_run(const gbt_booster *booster, int32_t wanted) {
  const bool host_evaluates = booster->evaluation.count > 0 && !booster->backend_evaluates;
  const int64_t most = host_evaluates ? 1 : esp_min(booster->run, booster->most_queued_rounds);
  return (int32_t)esp_min(esp_min(wanted, most), gbt_rounds_allowed(booster));
}

bool gbt_boost(gbt_backend *backend, gbt_booster *boosters, int32_t count, int32_t rounds) {
  for (int32_t k = 0; k < count; k++) {
    gbt_booster *booster = &boosters[k];
    for (int32_t done = 0, run; (run = next_run(booster, rounds - done)) > 0;) {
      const double start = esp_seconds();
      if (!run_rounds(backend, booster, run)) return false;
      done += run;
      if (!esp_poll(backend->context, (k + (double)done / rounds) / count)) return false;
      booster->run = esp_seconds() - start < SECONDS_PER_RUN / 2 ? 2 * run : run;
    }
  }
  return true;
}

static bool find_start(gbt_backend *backend, gbt_booster *booster) {
  const bool needs_width = booster->objective.loss->has_kink && booster->tie_width < 0;
  if (booster->has_base_scores && !needs_width) return true;
  const esp_resource *mark = esp_mark(backend->context);
  gbt_rows *rows = backend->rows(backend, booster);
  const bool found =
      rows && (booster->has_base_scores || gbt_find_base_scores(rows, booster->base_scores)) &&
      (!needs_width || gbt_find_tie_width(rows, &booster->tie_width));
  esp_release_to(backend->context, mark);
  return found;
}

bool gbt_start_boosters(gbt_backend *backend, gbt_booster *boosters, int32_t count) {
  for (gbt_booster *booster = boosters; booster < boosters + count; booster++) {
    if (!gbt_prepare_booster(backend->context, booster) || !find_start(backend, booster))
      return false;
  }
  return backend->admit(backend, boosters, count);
}
