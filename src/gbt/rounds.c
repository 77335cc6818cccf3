// Gradient boosting (Friedman, 2001). Each round fits trees to the gradients of the loss at the
// current scores, and adds them to the scores: see run_plain_round().
#include "gbt/rounds.h"

#include "gbt/metric/registry.h"
#include "gbt/scheduled_round.h"
#include "gbt/vector_leaves.h"
#include "gbt/watched.h"

static bool run_plain_round(gbt_backend *backend, gbt_booster *booster) {
  if (!backend->gradient(backend, booster)) return false;
  if (!backend->grow(backend, booster)) return false;
  if (booster->objective.loss->refit && !backend->refit(backend, booster)) return false;
  if (gbt_has_lines(booster) && !backend->linear(backend, booster)) return false;
  if (!backend->update(backend, booster)) return false;
  booster->draws++;
  return true;
}

bool gbt_queue_round(gbt_backend *backend, gbt_booster *booster) {
  gbt_round_step *run =
      gbt_is_plain(&booster->schedule) ? run_plain_round : gbt_run_scheduled_round;
  if (!run(backend, booster)) return false;
  return !booster->backend_evaluates || backend->evaluate(backend, booster);
}

// Appends the metrics of the last `rounds` rounds to the history. Without `sums` the host
// evaluates. Then, and with further sets, `rounds` is 1.
static bool evaluate(gbt_backend *backend, gbt_booster *booster, const esp_sum *sums,
                     int32_t rounds) {
  esp_context *context = backend->context;
  const gbt_evaluation *evaluation = &booster->evaluation;
  const int64_t count = (int64_t)rounds * evaluation->count;
  if (count == 0) return true;
  const double *scores = sums ? NULL : backend->evaluated_scores(backend, booster);
  const int64_t before = evaluation->history->count;
  double *values =
      esp_vector_grow(context, evaluation->history, rounds * gbt_history_width(booster));
  for (int64_t i = 0; i < count && esp_ok(context); i++) {
    const gbt_evaluator *evaluator = &evaluation->evaluators[i % evaluation->count];
    values[i] =
        sums ? gbt_mean_of_terms(evaluator, &sums[i]) : gbt_evaluate(context, evaluator, scores);
  }
  if (esp_ok(context)) gbt_evaluate_watched(context, booster, values + count);
  // R still reads the history after a failure, so it must hold only what was computed.
  if (!esp_ok(context)) evaluation->history->count = before;
  return esp_ok(context) && gbt_record_metrics(context, booster, rounds);
}

// Adds the trees of one round to the scores of any further sets.
static bool watch(esp_context *context, const gbt_booster *booster, const gbt_grown *grown) {
  if (booster->watched_count == 0) return true;
  esp_vector *roots = booster->forest.queue;
  roots->count = 0;
  if (!gbt_append_roots(context, grown, roots)) return false;
  gbt_trees trees = grown->trees;
  trees.roots = roots->items;
  trees.count = trees.outputs = (int32_t)roots->count;
  if (!gbt_has_lines(booster)) return gbt_add_to_watched(context, booster, &trees);
  const gbt_model round = {trees, grown->node_count, grown->level_words};
  return gbt_add_lines_to_watched(context, booster, &round, &grown->lines);
}

bool gbt_take_rounds(gbt_backend *backend, gbt_booster *booster, int32_t rounds,
                     const gbt_grown *grown, const esp_sum *sums) {
  esp_context *context = backend->context;
  booster->round += rounds;
  // A scheduled round has taken its own trees.
  if (gbt_is_plain(&booster->schedule)) {
    if (!gbt_take_trees(context, booster, backend->table, grown, booster->round == 1)) return false;
    if (!watch(context, booster, grown)) return false;
  }
  return evaluate(backend, booster, booster->backend_evaluates ? sums : NULL, rounds);
}

// Its trees are on the host already, so only the metrics are left to collect.
static bool run_vector_round(gbt_backend *backend, gbt_booster *booster) {
  gbt_grown copies, none;
  const esp_sum *sums = NULL;
  if (!gbt_grow_vector_tree(backend, booster, &copies)) return false;
  if (booster->backend_evaluates &&
      !(backend->evaluate(backend, booster) && backend->collect(backend, booster, &none, &sums)))
    return false;
  booster->draws++;
  return gbt_take_rounds(backend, booster, 1, &copies, sums);
}

// A card grows the next rounds while the host takes in those that it has collected.
bool gbt_run_rounds(gbt_backend *backend, gbt_booster *booster, int32_t rounds) {
  if (booster->vector_leaves) return run_vector_round(backend, booster);
  gbt_grown grown;
  const esp_sum *sums = NULL;
  for (int32_t collected = 0;;) {
    const int32_t queued = (int32_t)esp_min(rounds, booster->most_queued_rounds);
    for (int32_t i = 0; i < queued; i++) {
      if (!gbt_queue_round(backend, booster)) return false;
    }
    if (collected > 0 && !gbt_take_rounds(backend, booster, collected, &grown, sums)) return false;
    if (queued == 0) return true;
    if (!backend->collect(backend, booster, &grown, &sums)) return false;
    collected = queued;
    rounds -= queued;
  }
}

int32_t gbt_next_run(const gbt_booster *booster) {
  const bool host_evaluates = booster->evaluation.count > 0 && !booster->backend_evaluates;
  // A loss in R may fail, which would lose the rounds that were queued with that one.
  const bool needs_host = host_evaluates || booster->watched_count > 0 || booster->vector_leaves ||
                          !gbt_is_plain(&booster->schedule) ||
                          booster->objective.id == GBT_LOSS_user;
  const bool alone = needs_host || booster->round == 0 || !booster->backend->queues;
  return (int32_t)esp_min(alone ? 1 : INT32_MAX, gbt_rounds_to_go(booster));
}
