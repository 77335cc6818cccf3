// Entry points that read a fit, which is checked first.
#include "gbt/predict/predict.h"
#include "r/call.h"
#include "r/gbt_scoring.h"

static bool add_model(esp_context *context, const gbt_r_scoring *scoring, double *scores) {
  if (!scoring->uncoded.columns)
    return gbt_add_model(context, &scoring->model, &scoring->table, scores);
  return gbt_add_model_to_uncoded(context, &scoring->model, &scoring->uncoded,
                                  &scoring->table.layout, scores);
}

static SEXP gbt_predict(esp_context *context, SEXP arguments) {
  return gbt_r_predict(context, arguments, add_model);
}

// For R code that is about to index by the forest.
static SEXP gbt_check(esp_context *context, SEXP arguments) {
  gbt_r_scoring scoring = {0};
  if (!gbt_r_read_fit(context, arguments, &scoring)) return R_NilValue;
  const int32_t *all_dense = ESP_NEW(context, int32_t, scoring.bins.features);
  if (all_dense) gbt_lay_out(context, &scoring.bins, all_dense, &scoring.table.layout);
  return R_NilValue;
}

ESP_R_ENTRY(gbt_predict)
ESP_R_ENTRY(gbt_check)
