// The rows in order of score, for the metrics that depend on nothing else. Tied rows share a rank.
#ifndef ESP_GBT_METRIC_RANKS_H
#define ESP_GBT_METRIC_RANKS_H

#include "gbt/loss/loss.h"

ESP_BEGIN_C

// The rows of positive weight.
typedef struct {
  int64_t count;
  int32_t *rows, *ranks;
  int64_t *weights; // in fixed point
} gbt_ranked_rows;

bool gbt_rank_rows(esp_context *context, const gbt_outcome *outcome, const double *scores,
                   gbt_ranked_rows *ranked);

// The weight of each of two classes at each rank, in fixed point.
typedef struct {
  int64_t count;
  int64_t *positive, *negative;
} gbt_ranked_classes;

bool gbt_rank_classes(esp_context *context, const gbt_outcome *outcome, const double *scores,
                      gbt_ranked_classes *classes);

ESP_END_C

#endif
