// The weight of the training rows that reach each node of a finished model.
//
// SHAP averages over these, so that its baseline is the mean link of the training rows. Growth
// cannot supply them: it sums hessians, and only over the rows that a round has sampled.
#ifndef ESP_GBT_PREDICT_NODE_WEIGHTS_H
#define ESP_GBT_PREDICT_NODE_WEIGHTS_H

#include "gbt/data/route.h"

ESP_BEGIN_C

// Adds each row's weight to the sum of its leaf in every tree. The weights are in fixed point, or
// NULL for ones.
bool gbt_cpu_weigh_leaves(esp_context *context, const gbt_model *model, const gbt_table *table,
                          const int64_t *weights, int64_t *sums);

// Fills in the sums of the nodes that split, from those of the leaves.
void gbt_weigh_splits(const gbt_model *model, int64_t *sums);

ESP_END_C

#endif
