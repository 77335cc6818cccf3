#include "gbt/booster.h"

#include "gbt/cluster/caller.h"

bool gbt_monitor_start(esp_context *context, const gbt_task *task, gbt_monitor *monitor) {
  monitor->history = esp_vector_new(context, sizeof(double));
  const gbt_watch *watch = &task->watch;
  monitor->gauges = ESP_NEW(context, gbt_gauge, watch->metric_count);
  for (int32_t k = 0; k < watch->metric_count && esp_ok(context); k++) {
    gbt_make_gauge(context, watch->metrics[k], &task->objective, &watch->outcome,
                   &monitor->gauges[k]);
  }
  if (task->cluster && watch->metric_count > 0 && !watch->separate) {
    const esp_sum *weights = gbt_cluster_measure(task->cluster, watch->metric_count);
    for (int32_t k = 0; weights && k < watch->metric_count; k++) {
      monitor->gauges[k].total_weight = esp_sum_value(weights);
    }
  }
  return esp_ok(context);
}

bool gbt_engine_measures(const gbt_engine *engine, const gbt_task *task) {
  bool pointwise = task->watch.metric_count > 0;
  for (int32_t k = 0; k < task->watch.metric_count; k++) {
    pointwise &= gbt_is_pointwise(task->watch.metrics[k], &task->objective);
  }
  return pointwise && engine->measure;
}

static void measure_on_host(esp_context *context, const gbt_task *task, gbt_engine *engine,
                            const gbt_gauge *gauges, double *values) {
  const gbt_watch *watch = &task->watch;
  const double *links = engine->scores(engine, watch->separate);
  for (int32_t k = 0; k < watch->metric_count && esp_ok(context); k++) {
    values[k] = watch->metrics[k].kind == GBT_USER_METRIC
                    ? task->user.measure(context, task->user.data, k, links)
                    : gbt_measure(context, &gauges[k], links);
  }
}

bool gbt_monitor_record(esp_context *context, const gbt_task *task, gbt_engine *engine,
                        const gbt_grown *grown, int32_t done, int32_t rounds,
                        gbt_monitor *monitor) {
  const gbt_watch *watch = &task->watch;
  const int64_t metrics = watch->metric_count;
  if (metrics == 0) return true;
  double *values = esp_vector_grow(context, monitor->history, rounds * metrics);
  if (!values) return false;
  if (gbt_engine_measures(engine, task)) {
    for (int64_t i = 0; i < rounds * metrics; i++) {
      values[i] = gbt_pointwise_metric(&monitor->gauges[i % metrics], &grown->metric_sums[i]);
    }
  } else {
    measure_on_host(context, task, engine, monitor->gauges, values);
  }
  if (!esp_ok(context)) return false;
  for (int32_t i = 0; i < rounds; i++) {
    const double value = values[i * metrics];
    const bool better = monitor->maximise ? value > monitor->best : value < monitor->best;
    if (!better && monitor->best_round > 0) continue;
    monitor->best = value;
    monitor->best_round = done + i + 1;
  }
  return !task->user.report ||
         task->user.report(context, task->user.data, values, rounds * metrics);
}

int64_t gbt_monitor_allows(const gbt_monitor *monitor, int32_t done) {
  if (monitor->patience == 0) return INT32_MAX;
  return monitor->best_round > 0 ? (int64_t)monitor->best_round + monitor->patience - done : 1;
}
