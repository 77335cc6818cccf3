// Adding trees to scores. Each row adds its trees in order, so every device gets the same sum.
#ifndef ESP_GBT_PREDICT_PREDICT_H
#define ESP_GBT_PREDICT_PREDICT_H

#include "gbt/data/route.h"

ESP_BEGIN_C

// On the context's device. `scores` is in the host's memory.
bool gbt_add_model(esp_context *context, const gbt_model *model, const gbt_table *table,
                   double *scores);

bool gbt_cpu_add_trees(esp_context *context, const gbt_trees *trees, const gbt_table *table,
                       double *scores);
bool gbt_cuda_add_model(esp_context *context, const gbt_model *model, const gbt_table *table,
                        double *scores);

ESP_END_C

#endif
