// Entry points that fit causal models. With `times`, they fit that many bootstrap replicates.
#include "lingam/direct.h"
#include "lingam/var/var.h"
#include "r/entry.h"
#include "r/lingam_values.h"

static SEXP new_result(void) {
  const char *names[] = {"fits", "scores", "reduced", ""};
  return Rf_mkNamed(VECSXP, names);
}

static double *scores_if_wanted(SEXP arguments, SEXP result, int64_t p) {
  if (esp_r_field(arguments, "scores") == R_NilValue) return NULL;
  return esp_r_lingam_doubles(result, 1, p * p, NA_REAL);
}

static SEXP lingam_data_status(esp_context *context, SEXP arguments) {
  const lingam_source source = esp_r_lingam_source(arguments);
  const char *names[] = {"statuses", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  lingam_check_source(context, &source, esp_r_lingam_statuses(result, 0, 1));
  UNPROTECT(1);
  return result;
}

static lingam_replicates read_replicates(SEXP arguments) {
  return (lingam_replicates){esp_r_int(arguments, "seed"), esp_r_int(arguments, "skipped"),
                             esp_r_int(arguments, "times")};
}

static SEXP lingam_direct(esp_context *context, SEXP arguments) {
  SEXP group_rows = esp_r_vector(arguments, "group_rows", INTSXP, ESP_ANY_LENGTH);
  const lingam_data data = {esp_r_lingam_source(arguments), INTEGER_RO(group_rows),
                            (int32_t)XLENGTH(group_rows)};
  const int32_t p = data.source.variables, *times = esp_r_optional_ints(arguments, "times", 1);
  const lingam_method method = esp_r_lingam_method(arguments, p);
  SEXP result = PROTECT(new_result());
  const lingam_fits fits = esp_r_lingam_fits(result, 0, times ? *times : 1, data.groups, p, 0);
  if (times) {
    lingam_direct_bootstrap(context, &data, &method, read_replicates(arguments), fits);
  } else {
    const int32_t *order = esp_r_optional_ints(arguments, "order", p);
    if (order) memcpy(fits.orders, order, (size_t)p * sizeof *order);
    lingam_direct_fit(context, &data, &method, order != NULL, fits,
                      scores_if_wanted(arguments, result, p));
  }
  UNPROTECT(1);
  return result;
}

static SEXP lingam_var(esp_context *context, SEXP arguments) {
  const lingam_source series = esp_r_lingam_source(arguments);
  const int32_t p = series.variables, *times = esp_r_optional_ints(arguments, "times", 1);
  const lingam_var_method method = {esp_r_lingam_method(arguments, p),
                                    esp_r_flag(arguments, "intercept"),
                                    esp_r_flag(arguments, "prune")};
  SEXP result = PROTECT(new_result());
  const lingam_fits fits = esp_r_lingam_fits(result, 0, times ? *times : 1, 1, p, series.lags);
  if (times) {
    lingam_var_bootstrap(context, &series, &method, read_replicates(arguments), fits);
  } else {
    const lingam_fits reduced = esp_r_lingam_fits(result, 2, 1, 1, p, series.lags);
    lingam_var_fit(context, &series, &method, (lingam_progress){0, 1}, fits, reduced,
                   scores_if_wanted(arguments, result, p));
  }
  UNPROTECT(1);
  return result;
}

static SEXP lingam_criteria(esp_context *context, SEXP arguments) {
  const lingam_source series = esp_r_lingam_source(arguments);
  const char *names[] = {"values", "statuses", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  double *values = esp_r_lingam_doubles(result, 0, series.lags + 1, 0);
  lingam_var_criteria(context, &series, esp_r_flag(arguments, "intercept"),
                      (lingam_criterion)esp_r_int(arguments, "criterion"), values,
                      esp_r_lingam_statuses(result, 1, 1));
  UNPROTECT(1);
  return result;
}

// The `count` draws that a replicate makes from the `rows` of a group, all counted from 1.
static SEXP lingam_drawn_rows(esp_context *context, SEXP arguments) {
  (void)context;
  const int32_t rows = esp_r_int(arguments, "rows"), count = esp_r_int(arguments, "count");
  const uint64_t key =
      lingam_replicate_key(esp_r_int(arguments, "seed"), esp_r_int(arguments, "replicate") - 1,
                           esp_r_int(arguments, "group") - 1);
  SEXP result = Rf_allocVector(INTSXP, count);
  int32_t *drawn = INTEGER(result);
  for (int32_t k = 0; k < count; k++) drawn[k] = lingam_drawn_row(key, k, rows) + 1;
  return result;
}

ESP_R_ENTRY(lingam_data_status)
ESP_R_ENTRY(lingam_direct)
ESP_R_ENTRY(lingam_var)
ESP_R_ENTRY(lingam_criteria)
ESP_R_ENTRY(lingam_drawn_rows)
