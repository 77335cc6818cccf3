#include "gbt/trainer.h"

#include "gbt/cluster/caller.h"
#include "gbt/loss/user.h"

// Rounds are queued in runs of about this length, between which R may interrupt.
static const double SECONDS_PER_RUN = 0.1;

bool gbt_prepare_loss(esp_context *context, gbt_task *task) {
  const gbt_loss loss = task->objective.loss;
  if (loss == GBT_COX) return gbt_cox_order(context, &task->outcome, &task->cox);
  if (loss == GBT_LAMBDARANK) {
    return gbt_group_queries(context, &task->outcome, INT32_MAX, &task->queries);
  }
  if (gbt_refits(loss)) {
    task->weight_unit = gbt_weight_unit(&task->outcome);
    // The grower's steps are not on the outcome's scale, so the limit is not for them.
    task->most_refitted_step = task->params.max_delta_step;
    task->params.max_delta_step = 0;
  }
  return true;
}

gbt_engine *gbt_start_engine(esp_context *context, const gbt_task *task) {
  if (task->cluster) return gbt_cluster_engine(context, task);
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) return gbt_cuda_engine(context, task);
#endif
  return gbt_cpu_engine(context, task);
}

static bool derive(esp_context *context, gbt_engine *engine, const gbt_task *task) {
  if (task->objective.loss != GBT_USER_LOSS) return engine->derive(engine);
  const double *links = engine->scores(engine, false);
  const esp_resource *mark = esp_mark(context);
  const gbt_gradient *gradients = gbt_user_derivatives(context, task, links);
  const bool taken = gradients && engine->take(engine, gradients);
  esp_release_to(context, mark);
  return taken;
}

static bool run_rounds(esp_context *context, gbt_engine *engine, const gbt_task *task,
                       int32_t rounds, gbt_grown *grown) {
  const bool measures = gbt_engine_measures(engine, task);
  for (int32_t round = 0; round < rounds; round++) {
    if (!derive(context, engine, task) || !engine->grow(engine)) return false;
    if (gbt_refits(task->objective.loss) && !engine->refit(engine)) return false;
    if (!engine->advance(engine)) return false;
    if (measures && !engine->measure(engine)) return false;
  }
  return engine->collect(engine, grown);
}

// A run never passes the round at which training stops, so no work is thrown away.
static int32_t longest_run(const gbt_engine *engine, const gbt_task *task,
                           const gbt_monitor *monitor, int32_t done) {
  const bool waits = task->watch.metric_count > 0 && !gbt_engine_measures(engine, task);
  const int64_t wanted =
      esp_min(task->rounds - done, gbt_monitor_allows(monitor, task->first_round + done));
  return (int32_t)esp_min(wanted, waits ? 1 : engine->most_rounds_held);
}

bool gbt_boost(esp_context *context, const gbt_task *task, gbt_boosted *result) {
  gbt_monitor *monitor = &result->monitor;
  if (!gbt_forest_start(context, &result->forest) || !gbt_monitor_start(context, task, monitor)) {
    return false;
  }
  const esp_resource *mark = esp_mark(context);
  gbt_engine *engine = gbt_start_engine(context, task);
  if (!engine) return false;
  for (int32_t done = 0, run = 1; run > 0;) {
    const double start = esp_seconds();
    gbt_grown grown;
    if (!run_rounds(context, engine, task, run, &grown)) return false;
    if (grown.faults & GBT_FAULT_NOT_FINITE) {
      return esp_fail(
          context, ESP_ERROR_INPUT,
          "The loss's gradients overflow. Lower `learning_rate`, or rescale the outcome "
          "or `weights`.");
    }
    // Later rounds spread the gradients for a harmless reason: most rows have been fitted.
    if (task->first_round + done == 0) result->imprecise = grown.faults & GBT_FAULT_IMPRECISE;
    if (!gbt_forest_append(context, &result->forest, task->layout.features, &grown) ||
        !gbt_monitor_record(context, task, engine, &grown, task->first_round + done, run,
                            monitor)) {
      return false;
    }
    done += run;
    if (!esp_poll(context, (double)done / task->rounds)) return false;
    const int64_t next = esp_seconds() - start < SECONDS_PER_RUN / 2 ? 2 * (int64_t)run : run;
    run = (int32_t)esp_min(next, longest_run(engine, task, monitor, done));
  }
  esp_release_to(context, mark);
  return true;
}
