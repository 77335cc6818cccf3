// A booster's results, for R.
#ifndef ESP_R_GBT_TRAINED_H
#define ESP_R_GBT_TRAINED_H

#include "gbt/backend.h"
#include "r/values.h"

// All that it has trained so far, with either its `forest` or the sums of its `growth`.
// `scored_rows` is R's NULL, or the numbers of the training table's rows whose `scores` are wanted.
SEXP gbt_r_trained(const gbt_booster *booster, bool with_forest, SEXP scored_rows);

#endif
