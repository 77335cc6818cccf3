// A table is two R lists: its `bins`, which a fit stores, and its `codes`.
#ifndef ESP_R_GBT_TABLE_H
#define ESP_R_GBT_TABLE_H

#include "gbt/data/table.h"
#include "r/gbt_predictors.h"

gbt_bins gbt_r_bins(SEXP bins);

// The table points into both lists.
bool gbt_r_table(esp_context *context, SEXP codes, const gbt_bins *bins, gbt_table *table);

// The same from the `bins` and `codes` of one list.
bool gbt_r_task_table(esp_context *context, SEXP task, gbt_table *table);

// New `codes` that are not yet written, and lack the `entries` of any sparse features.
SEXP gbt_r_new_codes(const gbt_layout *layout, int64_t rows, SEXP storage, gbt_codes *data);

// Returns the `codes` of the predictors.
SEXP gbt_r_encode(esp_context *context, const gbt_predictors *table, const gbt_bins *bins,
                  SEXP storage);

#endif
