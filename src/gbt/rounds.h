// The rounds of one booster.
#ifndef ESP_GBT_ROUNDS_H
#define ESP_GBT_ROUNDS_H

#include "gbt/backend.h"

ESP_BEGIN_C

// The most rounds that may run before the host has taken in the first; 0 if it has none to go.
int32_t gbt_next_run(const gbt_booster *booster);

// Runs so many rounds step by step, and takes them in.
bool gbt_run_rounds(gbt_backend *backend, gbt_booster *booster, int32_t rounds);

// Runs the steps of one round, which the backend is yet to collect. Not for vector leaves.
bool gbt_queue_round(gbt_backend *backend, gbt_booster *booster);

// Takes in the last `rounds` rounds: their trees, and the `sums` of their metrics if the backend
// evaluates.
bool gbt_take_rounds(gbt_backend *backend, gbt_booster *booster, int32_t rounds,
                     const gbt_grown *grown, const esp_sum *sums);

ESP_END_C

#endif
