// Total effects by regression, which adjusts for the parents of the cause.
#ifndef ESP_LINGAM_MODEL_EFFECTS_H
#define ESP_LINGAM_MODEL_EFFECTS_H

#include "lingam/data/batch.h"
#include "lingam/model/model.h"

// Writes effects[cause][effect] at one lag, from the rows of `x` that have all lagged values.
bool lingam_regression_effects(esp_context *context, const lingam_model *model, const double *x,
                               int32_t rows, int32_t lag, double *effects, lingam_status *status);

#endif
