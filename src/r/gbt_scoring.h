// A saved fit, checked and made ready for new rows.
#ifndef ESP_R_GBT_SCORING_H
#define ESP_R_GBT_SCORING_H

#include "gbt/loss/loss.h"
#include "gbt/predict/forest.h"
#include "r/values.h"

typedef struct {
  gbt_objective objective;
  const double *base_scores;
  gbt_bins bins;
  gbt_forest forest;
  bool *used; // for each feature, whether a tree splits on it
  gbt_table table;
  gbt_predictors uncoded; // if it has columns, the table has no codes yet
  gbt_model model;
  gbt_lines lines;
} gbt_r_scoring;

// From list(fit, rounds), and the fit `compiled` if it has been. Sets the fields before `table`.
bool gbt_r_read_fit(esp_context *context, SEXP arguments, gbt_r_scoring *scoring);

// Sets all fields, from the same and the predictors as `table`, or their `codes`. Returns the R
// object that holds the codes, for the caller to protect.
SEXP gbt_r_prepare_scoring(esp_context *context, SEXP arguments, gbt_r_scoring *scoring);

// The scores of the rows plus any `offset`, or with `response` their responses. `add_model` adds
// the trees, unless they have linear leaves.
SEXP gbt_r_predict(esp_context *context, SEXP arguments,
                   bool (*add_model)(esp_context *context, const gbt_r_scoring *scoring,
                                     double *scores));

#endif
