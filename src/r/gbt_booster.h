// A booster from the list that R's booster_task() makes.
#ifndef ESP_R_GBT_BOOSTER_H
#define ESP_R_GBT_BOOSTER_H

#include "gbt/backend.h"
#include "r/values.h"

// Sets the fields that are the caller's. The booster points into `task`, whose values R has
// checked.
bool gbt_r_booster(gbt_backend *backend, SEXP task, gbt_booster *booster);

#endif
