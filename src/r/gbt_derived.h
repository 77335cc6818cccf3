// Derived columns in R: `bins$derived` has a list for each, and they are the last of its features.
#ifndef ESP_R_GBT_DERIVED_H
#define ESP_R_GBT_DERIVED_H

#include "gbt/data/derived.h"
#include "r/values.h"

// Checks a list of columns, which may come from a saved fit, against the bins of the `predictors`.
// The result points into the list. NULL on failure.
gbt_derived *gbt_r_derived(esp_context *context, SEXP columns, const gbt_bins *predictors);

// The part of `bins` that comes before so many derived columns.
gbt_bins gbt_r_predictor_bins(gbt_bins bins, SEXP columns);

// From the `codes` of the predictors, those of all of `bins`, whose `derived` columns are given.
// `used` says which are wanted, or is NULL for all.
SEXP gbt_r_extend(esp_context *context, SEXP codes, const gbt_bins *bins,
                  const gbt_derived *derived, const bool *used);

// The same, with the codes still to be written. Sets the tables of the old and the new codes.
SEXP gbt_r_room_to_extend(esp_context *context, SEXP codes, const gbt_bins *bins, const bool *used,
                          gbt_table *from, gbt_table *to);

#endif
