// Adding trees to scores. Each row adds its trees in order, so every device gets the same sum.
#ifndef ESP_GBT_PREDICT_PREDICT_H
#define ESP_GBT_PREDICT_PREDICT_H

#include "gbt/data/route.h"

ESP_BEGIN_C

// On the context's device. `scores` is in the host's memory.
bool gbt_add_model(esp_context *context, const gbt_model *model, const gbt_table *table,
                   double *scores);

// The same for dense predictors that have no codes yet. A card takes them in blocks of rows.
enum { GBT_UNCODED_BLOCK = 1 << 16 };
bool gbt_add_model_to_uncoded(esp_context *context, const gbt_model *model,
                              const gbt_predictors *table, const gbt_layout *layout,
                              double *scores);

// False without a failure if the blocks would be too large.
bool gbt_cuda_add_model_to_uncoded(esp_context *context, const gbt_model *model,
                                   const gbt_predictors *table, const gbt_layout *layout,
                                   double *scores);

bool gbt_cpu_add_trees(esp_context *context, const gbt_trees *trees, const gbt_table *table,
                       double *scores);
bool gbt_cuda_add_model(esp_context *context, const gbt_model *model, const gbt_table *table,
                        double *scores);

ESP_END_C

#endif
