// The common columns of a new data frame, made ready at once. A call of an R function for each
// would be most of the cost of predicting one row.
#include "r/call.h"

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

static SEXP labels_of_rows(SEXP column, SEXP labels) {
  SEXP own = PROTECT(Rf_allocVector(STRSXP, XLENGTH(column)));
  for (R_xlen_t row = 0; row < XLENGTH(own); row++) {
    const int32_t code = INTEGER_ELT(column, row);
    if (code >= 1 && code <= XLENGTH(labels))
      SET_STRING_ELT(own, row, STRING_ELT(labels, code - 1));
  }
  UNPROTECT(1);
  return own;
}

// Looks up the factor's labels or those of its rows, whichever are fewer.
static SEXP factor_codes(SEXP column, SEXP levels) {
  SEXP labels = Rf_getAttrib(column, R_LevelsSymbol);
  if (!Rf_isString(labels)) return R_NilValue;
  if (are_same_strings(labels, levels)) return column;
  const R_xlen_t rows = XLENGTH(column), count = XLENGTH(labels);
  const bool by_row = rows < count;
  SEXP sought = PROTECT(by_row ? labels_of_rows(column, labels) : labels);
  const int32_t *recoded = INTEGER_RO(PROTECT(Rf_match(levels, sought, NA_INTEGER)));
  const int32_t *given = INTEGER_RO(column);
  SEXP codes = Rf_allocVector(INTSXP, rows);
  UNPROTECT(2);
  int32_t *found = INTEGER(codes);
  for (R_xlen_t row = 0; row < rows; row++) {
    const bool labelled = given[row] >= 1 && given[row] <= count;
    found[row] = labelled ? recoded[by_row ? row : given[row] - 1] : NA_INTEGER;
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
