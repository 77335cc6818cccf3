// A booster from the list that R's booster_task() makes, and its results for R.
#ifndef ESP_R_GBT_BOOSTER_H
#define ESP_R_GBT_BOOSTER_H

#include "gbt/booster.h"
#include "r/values.h"

// Sets the fields that are the caller's. The booster points into `task`, whose values R has
// checked.
bool gbt_r_booster(esp_context *context, SEXP task, const gbt_table *table, gbt_booster *booster);

// All that it has trained so far.
SEXP gbt_r_trained(const gbt_booster *booster);

#endif
