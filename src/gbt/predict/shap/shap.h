// Exact SHAP values and interactions of the game in which a tree averages over the splits of
// unknown features by weight. docs/explanation.md derives the method.
#ifndef ESP_GBT_PREDICT_SHAP_SHAP_H
#define ESP_GBT_PREDICT_SHAP_SHAP_H

#include "gbt/predict/shap/task.h"

ESP_BEGIN_C

// On the context's device, for at least one row. `result` is in the host's memory.
bool gbt_shap(esp_context *context, const gbt_shap_task *task, double *result);

ESP_END_C

#endif
