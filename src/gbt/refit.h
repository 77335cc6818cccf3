// The passes of tree/refit.h, run from the host on any rows.
#ifndef ESP_GBT_REFIT_H
#define ESP_GBT_REFIT_H

#include "gbt/rows.h"

// Makes room for a refit of the `round`, or with NULL of one leaf for each output, and finds the
// rows' residuals from `scores`. The caller opens the nodes.
bool gbt_start_refit(gbt_rows *rows, const gbt_model *round, const double *scores,
                     gbt_refit *refit);

// Replaces the values of the round's trees, which are the only ones in `growth`.
bool gbt_refit_trees(gbt_rows *rows, const gbt_growth *growth, const gbt_model *round,
                     const double *scores);

// The best constant for each output, given the offsets.
bool gbt_refit_constants(gbt_rows *rows, double *constants);

#endif
