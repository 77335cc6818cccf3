// The links before the first tree.
#ifndef ESP_GBT_BASE_SCORE_H
#define ESP_GBT_BASE_SCORE_H

#include "gbt/backend.h"

// The constants, one for each output, that have the least loss when added to the offsets.
bool gbt_best_constant(esp_context *context, const gbt_task *task, double *links);

// A worker's share of the `count` sums that gbt_best_constant() asks its cluster for.
bool gbt_constant_sums(esp_context *context, const gbt_task *task, int32_t terms,
                       const double *links, int32_t count, esp_sum *sums);

#endif
