// The common columns of a new data frame, made ready at once. A call of an R function for each
// would be most of the cost of predicting one row.
#include "r/entry.h"
#include "r/values.h"

static bool holds_plain_numbers(SEXP column) {
  const int32_t type = TYPEOF(column);
  return !Rf_isObject(column) && (type == REALSXP || type == INTSXP || type == LGLSXP);
}

// The codes of `labels` among `levels`, or NULL if one is unseen.
static SEXP text_codes(SEXP labels, SEXP levels) {
  SEXP codes = Rf_match(levels, labels, NA_INTEGER);
  const int32_t *found = INTEGER_RO(codes);
  for (R_xlen_t row = 0, rows = XLENGTH(codes); row < rows; row++) {
    if (found[row] == NA_INTEGER && STRING_ELT(labels, row) != NA_STRING) return R_NilValue;
  }
  return codes;
}

static SEXP factor_codes(SEXP column, SEXP levels) {
  SEXP labels = Rf_getAttrib(column, R_LevelsSymbol);
  if (R_compute_identical(labels, levels, 0)) return column;
  if (!Rf_isString(labels)) return R_NilValue;
  const int32_t *recoded = INTEGER_RO(PROTECT(Rf_match(levels, labels, NA_INTEGER)));
  const int32_t *given = INTEGER_RO(column), count = LENGTH(labels);
  SEXP codes = Rf_allocVector(INTSXP, XLENGTH(column));
  UNPROTECT(1);
  int32_t *found = INTEGER(codes);
  for (R_xlen_t row = 0, rows = XLENGTH(codes); row < rows; row++) {
    found[row] = given[row] >= 1 && given[row] <= count ? recoded[given[row] - 1] : NA_INTEGER;
    if (found[row] == NA_INTEGER && given[row] != NA_INTEGER) return R_NilValue;
  }
  return codes;
}

// `levels` is NULL for a predictor that has none, and `numbers` marks those that held numbers.
// Each column that needs a conversion, a warning or an error comes back as NULL.
static SEXP gbt_ready_columns(esp_context *context, SEXP arguments) {
  (void)context;
  SEXP columns = esp_r_vector(arguments, "columns", VECSXP, ESP_ANY_LENGTH);
  const R_xlen_t count = XLENGTH(columns), rows = esp_r_int(arguments, "rows");
  SEXP all_levels = esp_r_vector(arguments, "levels", VECSXP, count);
  SEXP numbers = esp_r_vector(arguments, "numbers", LGLSXP, count);
  SEXP ready = PROTECT(Rf_allocVector(VECSXP, count));
  for (R_xlen_t j = 0; j < count; j++) {
    SEXP column = VECTOR_ELT(columns, j), levels = VECTOR_ELT(all_levels, j);
    if (Rf_xlength(column) != rows) continue;
    if (LOGICAL_ELT(numbers, j) == TRUE && holds_plain_numbers(column)) {
      SET_VECTOR_ELT(ready, j, column);
    } else if (Rf_isString(levels) && Rf_isFactor(column)) {
      SET_VECTOR_ELT(ready, j, factor_codes(column, levels));
    } else if (Rf_isString(levels) && Rf_isString(column) && !Rf_isObject(column)) {
      SET_VECTOR_ELT(ready, j, text_codes(column, levels));
    }
  }
  UNPROTECT(1);
  return ready;
}

ESP_R_ENTRY(gbt_ready_columns)
