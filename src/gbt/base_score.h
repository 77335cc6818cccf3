// The scores before the first tree.
#ifndef ESP_GBT_BASE_SCORE_H
#define ESP_GBT_BASE_SCORE_H

#include "gbt/rows.h"

// The constants, one for each score, that have the least loss when added to the offsets.
bool gbt_find_base_scores(gbt_rows *rows, double *scores);

#endif
