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

// R stores each string once, so comparing addresses is enough, and quick.
static bool are_same_strings(SEXP a, SEXP b) {
  const size_t bytes = (size_t)XLENGTH(a) * sizeof(SEXP);
  return Rf_isString(b) && XLENGTH(a) == XLENGTH(b) &&
         (bytes == 0 || memcmp(STRING_PTR_RO(a), STRING_PTR_RO(b), bytes) == 0);
}

static SEXP factor_codes(SEXP column, SEXP levels) {
  SEXP labels = Rf_getAttrib(column, R_LevelsSymbol);
  if (!Rf_isString(labels)) return R_NilValue;
  if (are_same_strings(labels, levels)) return column;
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

static SEXP ready_column(SEXP column, SEXP kind, SEXP levels) {
  if (strcmp(CHAR(kind), "number") == 0) return holds_plain_numbers(column) ? column : R_NilValue;
  if (!Rf_isString(levels)) return R_NilValue;
  if (Rf_isFactor(column)) return factor_codes(column, levels);
  return Rf_isString(column) && !Rf_isObject(column) ? text_codes(column, levels) : R_NilValue;
}

// Columns that need a conversion, a warning or an error are left `pending`, for R.
static SEXP gbt_ready_columns(esp_context *context, SEXP arguments) {
  (void)context;
  SEXP given = esp_r_vector(arguments, "columns", VECSXP, ESP_ANY_LENGTH);
  const R_xlen_t count = XLENGTH(given), rows = esp_r_int(arguments, "rows");
  SEXP schema = esp_r_field(arguments, "schema");
  SEXP kinds = esp_r_vector(schema, "kinds", STRSXP, count);
  SEXP levels = esp_r_vector(schema, "levels", VECSXP, count);
  const char *names[] = {"columns", "pending", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  SEXP columns = esp_r_add(result, 0, VECSXP, count);
  int32_t *pending = LOGICAL(esp_r_add(result, 1, LGLSXP, count));
  for (R_xlen_t j = 0; j < count; j++) {
    SEXP column = VECTOR_ELT(given, j);
    if (Rf_xlength(column) == rows) {
      SET_VECTOR_ELT(columns, j, ready_column(column, STRING_ELT(kinds, j), VECTOR_ELT(levels, j)));
    }
    pending[j] = VECTOR_ELT(columns, j) == R_NilValue;
  }
  UNPROTECT(1);
  return result;
}

ESP_R_ENTRY(gbt_ready_columns)
