// The ranks of numbers, none of which is NaN.
#ifndef ESP_BASE_RANK_H
#define ESP_BASE_RANK_H

#include "base/context.h"

ESP_BEGIN_C

// For each value, how many are smaller. Equal values share a rank, and leave a gap after it.
int32_t *esp_ranks(esp_context *context, const double *values, int64_t count);

// The indices in order of rank, with ties in their own order.
int32_t *esp_order(esp_context *context, const int32_t *ranks, int64_t count);

ESP_END_C

#endif
