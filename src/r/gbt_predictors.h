// The user's predictors, from R.
#ifndef ESP_R_GBT_PREDICTORS_H
#define ESP_R_GBT_PREDICTORS_H

#include "gbt/data/predictors.h"
#include "r/values.h"

// Only the columns that are `wanted` are read; NULL wants all.
bool gbt_r_predictors(esp_context *context, SEXP table, int32_t columns, const bool *wanted,
                      gbt_predictors *result);

#endif
