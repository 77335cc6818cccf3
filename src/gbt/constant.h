// The links before the first tree.
#ifndef ESP_GBT_CONSTANT_H
#define ESP_GBT_CONSTANT_H

#include "gbt/engine.h"

// The constants, one for each output, that have the least loss when added to the offsets.
bool gbt_best_constant(esp_context *context, const gbt_task *task, double *links);

#endif
