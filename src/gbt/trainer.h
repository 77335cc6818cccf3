// The trainer runs a set of boosters on a backend's table. gbt_fit() is a set of one; folds and
// trials are larger sets.
#ifndef ESP_GBT_TRAINER_H
#define ESP_GBT_TRAINER_H

#include "gbt/backend.h"

// Finds the boosters' base scores, and has the backend admit them. They last until the caller
// releases what the context has acquired since.
bool gbt_start_boosters(gbt_backend *backend, gbt_booster *boosters, int32_t count);

// Adds `rounds` rounds to each booster, or fewer to one that stops early. A later call goes on from
// there.
bool gbt_boost(gbt_backend *backend, gbt_booster *boosters, int32_t count, int32_t rounds);

#endif
