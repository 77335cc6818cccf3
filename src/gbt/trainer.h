// The trainer runs a set of boosters. gbt_fit() is a set of one; folds, trials and tuning are
// larger sets. They run side by side where their backend gains by it, and otherwise take turns with
// the whole device. No model depends on which.
#ifndef ESP_GBT_TRAINER_H
#define ESP_GBT_TRAINER_H

#include "gbt/backend.h"

// Prepares the boosters, and has their backends admit them. They last until the caller releases
// what the context has acquired since.
bool gbt_start_boosters(gbt_set *set);

// Adds rounds[k] rounds to booster k, or fewer if it stops early. A later call goes on from there.
bool gbt_boost(gbt_set *set, const int32_t *rounds);

#endif
