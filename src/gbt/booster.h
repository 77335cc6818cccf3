// Follows a fit's metrics round by round, and says when to stop.
#ifndef ESP_GBT_BOOSTER_H
#define ESP_GBT_BOOSTER_H

#include "gbt/backend.h"

// The first metric decides. Rounds count from 1, and include those of a fit that is continued.
typedef struct {
  esp_vector *history; // double: each metric of each new round
  double best;
  int32_t best_round; // 0 before any has been measured
  int32_t patience;   // 0 never stops
  bool maximise;
  gbt_gauge *gauges; // for each metric
} gbt_monitor;

bool gbt_monitor_start(esp_context *context, const gbt_task *task, gbt_monitor *monitor);

// Whether the engine measures the rounds itself, so that the host need not wait for each.
bool gbt_engine_measures(const gbt_engine *engine, const gbt_task *task);

// Takes in the rounds after `done` that were just collected.
bool gbt_monitor_record(esp_context *context, const gbt_task *task, gbt_engine *engine,
                        const gbt_grown *grown, int32_t done, int32_t rounds, gbt_monitor *monitor);

// How many rounds after `done` are sure to be wanted, whatever their metrics turn out to be.
int64_t gbt_monitor_allows(const gbt_monitor *monitor, int32_t done);

#endif
