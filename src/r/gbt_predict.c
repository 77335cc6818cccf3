// Entry points that read a fit, which is checked first.
#include "gbt/predict/predict.h"
#include "r/entry.h"
#include "r/gbt.h"

static bool read_fit(esp_context *context, SEXP arguments, gbt_r_scoring *scoring, bool **used) {
  SEXP fit = esp_r_field(arguments, "fit");
  scoring->objective = gbt_r_objective(esp_r_field(fit, "objective"));
  scoring->base_scores = esp_r_doubles(fit, "base_link", scoring->objective.outputs);
  scoring->bins = gbt_r_bins(esp_r_field(fit, "bins"));
  scoring->forest = gbt_r_forest(esp_r_field(fit, "forest"), esp_r_int(arguments, "rounds"),
                                 scoring->objective.outputs);
  SEXP compiled = esp_r_field(arguments, "compiled");
  if (compiled != R_NilValue) {
    *used = (bool *)RAW(esp_r_vector(compiled, "used", RAWSXP, scoring->bins.features));
    return true;
  }
  *used = ESP_NEW(context, bool, scoring->bins.features);
  return *used && gbt_forest_check(context, &scoring->forest, &scoring->bins, *used);
}

static SEXP encode_used(esp_context *context, SEXP list, const gbt_bins *bins, const bool *used) {
  gbt_predictors table;
  if (!gbt_r_predictors(context, list, bins->features, used, &table)) return R_NilValue;
  SEXP storage = PROTECT(Rf_allocVector(INTSXP, bins->features));
  for (int32_t j = 0; j < bins->features; j++) {
    INTEGER(storage)[j] = (int32_t)(used[j] ? gbt_best_storage(&table, j) : GBT_UNUSED);
  }
  SEXP codes = gbt_r_encode(context, &table, bins, storage);
  UNPROTECT(1);
  return codes;
}

SEXP gbt_r_prepare_scoring(esp_context *context, SEXP arguments, gbt_r_scoring *scoring) {
  bool *used = NULL;
  const gbt_bins *bins = &scoring->bins;
  if (!read_fit(context, arguments, scoring, &used)) return R_NilValue;
  SEXP codes = esp_r_field(arguments, "codes");
  if (codes == R_NilValue)
    codes = encode_used(context, esp_r_field(arguments, "table"), bins, used);
  PROTECT(codes);
  if (esp_ok(context) && gbt_r_codes(context, codes, bins, &scoring->layout, &scoring->data)) {
    SEXP compiled = esp_r_field(arguments, "compiled");
    if (compiled == R_NilValue) {
      gbt_forest_compile(context, &scoring->forest, &scoring->layout, &scoring->model);
    } else {
      scoring->model = gbt_r_compiled_model(compiled, &scoring->forest);
    }
  }
  UNPROTECT(1);
  return codes;
}

static SEXP gbt_predict(esp_context *context, SEXP arguments) {
  gbt_r_scoring scoring = {0};
  PROTECT(gbt_r_prepare_scoring(context, arguments, &scoring));
  const int64_t rows = scoring.data.rows;
  SEXP scores = PROTECT(Rf_allocVector(REALSXP, rows * scoring.objective.outputs));
  if (esp_ok(context) && rows > 0) {
    const gbt_outcome start = {
        .rows = rows, .offsets = esp_r_optional_doubles(arguments, "offset", XLENGTH(scores))};
    gbt_start_scores(scoring.base_scores, scoring.objective.outputs, &start, REAL(scores));
    gbt_add_model(context, &scoring.model, &scoring.layout, &scoring.data, REAL(scores));
    if (esp_r_flag(arguments, "response"))
      gbt_to_response(context, scoring.objective, rows, REAL(scores));
  }
  UNPROTECT(2);
  return scores;
}

// For R code that is about to index by the forest.
static SEXP gbt_check(esp_context *context, SEXP arguments) {
  gbt_r_scoring scoring;
  bool *used = NULL;
  if (!read_fit(context, arguments, &scoring, &used)) return R_NilValue;
  const int32_t *all_dense = ESP_NEW(context, int32_t, scoring.bins.features);
  if (all_dense) gbt_lay_out(context, &scoring.bins, all_dense, &scoring.layout);
  return R_NilValue;
}

ESP_R_ENTRY(gbt_predict)
ESP_R_ENTRY(gbt_check)
