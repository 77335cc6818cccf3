// The causal order of DirectLiNGAM (Shimizu et al., 2011).
#ifndef ESP_LINGAM_ORDER_ORDER_H
#define ESP_LINGAM_ORDER_ORDER_H

#include "lingam/data/batch.h"
#include "lingam/fit.h"

// Writes orders[problem][position] for a batch in which each problem has `groups` tables, skipping
// invalid ones. This overwrites the working columns. `scores` is NULL or, to check the search,
// [step][variable] of the first problem, whose candidates are then all scored in full.
bool lingam_order(lingam_batch *batch, int32_t groups, const lingam_method *method,
                  lingam_progress progress, int32_t *orders, double *scores);

#endif
