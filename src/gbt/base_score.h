// The scores before the first tree.
#ifndef ESP_GBT_BASE_SCORE_H
#define ESP_GBT_BASE_SCORE_H

#include "gbt/rows.h"

// The constants, one for each score, that have the least loss when added to the offsets.
bool gbt_find_base_scores(gbt_rows *rows, double *scores);

// How near a score must be to an outcome to count as having reached it: about a fiftieth of the
// geometric mean of the residuals at the base scores, which no outlier can sway.
bool gbt_find_tie_width(gbt_rows *rows, double *width);

#endif
