// A table is list(rows, sparse, values, picks): `values` is a list of columns, a matrix, or the
// slots of a dgCMatrix, and `picks` says which of its columns each predictor is.
#include "r/gbt_predictors.h"

static bool bad_table(esp_context *context) {
  return esp_fail(context, ESP_ERROR_INPUT, "The table of predictors is damaged.");
}

static bool read_dense(SEXP values, int64_t first, int64_t rows, gbt_column *column) {
  if (!Rf_isVectorAtomic(values) || XLENGTH(values) < first + rows) return false;
  column->stored = rows;
  if (TYPEOF(values) == REALSXP) column->reals = REAL_RO(values) + first;
  if (TYPEOF(values) == INTSXP) column->integers = INTEGER_RO(values) + first;
  if (TYPEOF(values) == LGLSXP) column->integers = LOGICAL_RO(values) + first;
  return column->reals || column->integers;
}

typedef struct {
  const int32_t *starts, *rows;
  const double *values;
  int64_t columns, stored;
} compressed_columns;

static compressed_columns read_slots(SEXP slots) {
  SEXP starts = esp_r_vector(slots, "p", INTSXP, ESP_ANY_LENGTH);
  SEXP rows = esp_r_vector(slots, "i", INTSXP, ESP_ANY_LENGTH);
  return (compressed_columns){INTEGER_RO(starts), INTEGER_RO(rows),
                              esp_r_doubles(slots, "x", XLENGTH(rows)), XLENGTH(starts) - 1,
                              XLENGTH(rows)};
}

static bool read_sparse(const compressed_columns *matrix, int64_t pick, int64_t rows,
                        gbt_column *column) {
  if (pick >= matrix->columns) return false;
  const int64_t begin = matrix->starts[pick], end = matrix->starts[pick + 1];
  if (begin < 0 || end < begin || end > matrix->stored) return false;
  for (int64_t i = begin, previous = -1; i < end; previous = matrix->rows[i++]) {
    if (matrix->rows[i] <= previous || matrix->rows[i] >= rows) return false;
  }
  *column = (gbt_column){matrix->values + begin, NULL, matrix->rows + begin, end - begin, true};
  return true;
}

bool gbt_r_predictors(esp_context *context, SEXP table, int32_t columns, const bool *wanted,
                      gbt_predictors *result) {
  const int64_t rows = esp_r_int(table, "rows");
  const int32_t *picks = esp_r_ints(table, "picks", columns);
  const bool sparse = esp_r_flag(table, "sparse");
  SEXP values = esp_r_field(table, "values");
  const compressed_columns slots = sparse ? read_slots(values) : (compressed_columns){0};
  gbt_column *read = ESP_NEW(context, gbt_column, columns);
  if (!read) return false;
  for (int32_t j = 0; j < columns; j++) {
    if (wanted && !wanted[j]) continue;
    const int64_t pick = (int64_t)picks[j] - 1;
    bool valid = rows >= 0 && pick >= 0;
    if (sparse) {
      valid = valid && read_sparse(&slots, pick, rows, &read[j]);
    } else if (TYPEOF(values) == VECSXP) {
      valid = valid && pick < XLENGTH(values) &&
              read_dense(VECTOR_ELT(values, pick), 0, rows, &read[j]);
    } else {
      valid = valid && read_dense(values, pick * rows, rows, &read[j]);
    }
    if (!valid) return bad_table(context);
  }
  *result = (gbt_predictors){rows, read};
  return true;
}
