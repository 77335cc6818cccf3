// Reading the lists that R/gbt-*.R pass to the tree code.
#ifndef ESP_R_GBT_H
#define ESP_R_GBT_H

#include "gbt/predict/forest.h"
#include "r/values.h"

// These raise an R error on a list of the wrong shape, and return false on other failures.

// Only the columns that are `wanted` are read; NULL wants all.
bool gbt_r_predictors(esp_context *context, SEXP table, int32_t columns, const bool *wanted,
                      gbt_predictors *result);
gbt_bins gbt_r_bins(SEXP bins);
gbt_objective gbt_r_objective(SEXP list);
gbt_metric gbt_r_metric(SEXP metric);

// From the fields `y`, `weights`, `offset` and `query`.
gbt_outcome gbt_r_outcome(SEXP list, const gbt_objective *objective, int64_t rows);

// The result of ffi_gbt_codes.
bool gbt_r_codes(esp_context *context, SEXP codes, const gbt_bins *bins, gbt_layout *layout,
                 gbt_codes *data);

// Encodes a table into a list like that of ffi_gbt_codes.
SEXP gbt_r_encode(esp_context *context, const gbt_predictors *table, const gbt_bins *bins,
                  SEXP storage);

// The first `rounds` rounds of a fit's `forest`.
gbt_forest gbt_r_forest(SEXP forest, int32_t rounds, int32_t outputs);
SEXP gbt_r_from_forest(const gbt_forest_builder *forest);

// A checked fit, and new rows encoded for it.
typedef struct {
  gbt_objective objective;
  const double *base_scores;
  gbt_bins bins;
  gbt_forest forest;
  gbt_layout layout;
  gbt_codes data;
  gbt_model model;
} gbt_r_scoring;

// The result of ffi_gbt_compile for this forest, and a table that is not sparse.
gbt_model gbt_r_compiled_model(SEXP compiled, const gbt_forest *forest);

// From list(fit, rounds, table), or with ready `codes` for the table, or with the fit `compiled`.
// Returns the R object that holds the codes, for the caller to protect.
SEXP gbt_r_prepare_scoring(esp_context *context, SEXP arguments, gbt_r_scoring *scoring);

#endif
