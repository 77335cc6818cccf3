// Entry points that cut predictors into bins and encode them.
#include "r/gbt_table.h"

#include "base/threads.h"
#include "gbt/data/cuts.h"
#include "r/call.h"

gbt_bins gbt_r_bins(SEXP bins) {
  SEXP counts = esp_r_vector(bins, "counts", INTSXP, ESP_ANY_LENGTH);
  SEXP cuts = esp_r_vector(bins, "edges", REALSXP, ESP_ANY_LENGTH);
  SEXP categorical = esp_r_vector(bins, "categorical", LGLSXP, XLENGTH(counts));
  return (gbt_bins){LENGTH(counts), INTEGER_RO(counts), LOGICAL_RO(categorical), REAL_RO(cuts),
                    XLENGTH(cuts)};
}

// `levels` has each factor's number of levels.
static SEXP gbt_cut(esp_context *context, SEXP arguments) {
  SEXP categorical = esp_r_vector(arguments, "categorical", LGLSXP, ESP_ANY_LENGTH);
  const int32_t columns = LENGTH(categorical), *levels = esp_r_ints(arguments, "levels", columns);
  gbt_predictors table;
  if (!gbt_r_predictors(context, esp_r_field(arguments, "table"), columns, NULL, &table))
    return R_NilValue;
  const gbt_cuts *cuts = gbt_find_cuts(context, &table, columns, LOGICAL_RO(categorical),
                                       esp_r_optional_doubles(arguments, "weights", table.rows),
                                       esp_r_int(arguments, "max_bin"));
  if (!cuts) return R_NilValue;

  const char *names[] = {"counts", "categorical", "edges", ""};
  SEXP bins = PROTECT(Rf_mkNamed(VECSXP, names));
  int32_t *counts = INTEGER(esp_r_add(bins, 0, INTSXP, columns));
  SET_VECTOR_ELT(bins, 1, categorical);
  int64_t total = 0;
  for (int32_t j = 0; j < columns; j++) total += cuts[j].count;
  double *out = REAL(esp_r_add(bins, 2, REALSXP, total));
  for (int32_t j = 0; j < columns; j++) {
    counts[j] = LOGICAL_RO(categorical)[j] ? levels[j] : cuts[j].count + 1;
    for (int32_t k = 0; k < cuts[j].count; k++) *out++ = cuts[j].values[k];
  }
  UNPROTECT(1);
  return bins;
}

bool gbt_r_table(esp_context *context, SEXP codes, const gbt_bins *bins, gbt_table *table) {
  gbt_layout *layout = &table->layout;
  gbt_codes *data = &table->codes;
  if (!gbt_lay_out(context, bins, esp_r_ints(codes, "storage", bins->features), layout))
    return false;
  const int64_t rows = esp_r_int(codes, "rows");
  table->first_row = 0;
  table->all_rows = (int32_t)rows;
  *data = (gbt_codes){.features = layout->features, .rows = rows, .stride = gbt_stride(rows)};
  data->dense = RAW(esp_r_vector(codes, "dense", RAWSXP, gbt_dense_bytes(layout, rows)));
  SEXP unbinned = esp_r_field(codes, "unbinned");
  const int32_t width = Rf_isMatrix(unbinned) ? Rf_nrows(unbinned) : 0;
  table->unbinned = (gbt_unbinned){esp_r_optional_doubles(codes, "unbinned", width * rows), width};
  if (layout->sparse > 0) {
    data->row_starts = INTEGER(esp_r_vector(codes, "row_starts", INTSXP, rows + 1));
    data->entries = INTEGER(esp_r_vector(codes, "entries", INTSXP, data->row_starts[rows]));
  }
  return true;
}

bool gbt_r_task_table(esp_context *context, SEXP task, gbt_table *table) {
  const gbt_bins bins = gbt_r_bins(esp_r_field(task, "bins"));
  return gbt_r_table(context, esp_r_field(task, "codes"), &bins, table);
}

SEXP gbt_r_new_codes(const gbt_layout *layout, int64_t rows, SEXP storage, gbt_codes *data) {
  const char *names[] = {"rows", "storage", "dense", "row_starts", "entries", ""};
  SEXP codes = PROTECT(Rf_mkNamed(VECSXP, names));
  SET_VECTOR_ELT(codes, 0, Rf_ScalarInteger((int32_t)rows));
  SET_VECTOR_ELT(codes, 1, storage);
  *data = (gbt_codes){.features = layout->features, .rows = rows, .stride = gbt_stride(rows)};
  data->dense = RAW(esp_r_add(codes, 2, RAWSXP, gbt_dense_bytes(layout, rows)));
  if (layout->sparse > 0) data->row_starts = INTEGER(esp_r_add(codes, 3, INTSXP, rows + 1));
  UNPROTECT(1);
  return codes;
}

SEXP gbt_r_encode(esp_context *context, const gbt_predictors *table, const gbt_bins *bins,
                  SEXP storage) {
  gbt_layout layout;
  if (!gbt_lay_out(context, bins, INTEGER_RO(storage), &layout)) return R_NilValue;
  gbt_codes data;
  SEXP codes = PROTECT(gbt_r_new_codes(&layout, table->rows, storage, &data));
  esp_touch_pages(context, data.dense, gbt_dense_bytes(&layout, table->rows));
  if (layout.sparse > 0) {
    memset(data.row_starts, 0, (size_t)(table->rows + 1) * sizeof *data.row_starts);
    if (gbt_count_entries(context, table, &layout, data.row_starts)) {
      data.entries = INTEGER(esp_r_add(codes, 4, INTSXP, data.row_starts[table->rows]));
    }
  }
  if (esp_ok(context)) gbt_encode(context, table, &layout, &data);
  UNPROTECT(1);
  return codes;
}

// `storage` is that of another table's codes, to be matched, or NULL for the best.
static SEXP gbt_bin_rows(esp_context *context, SEXP arguments) {
  const gbt_bins bins = gbt_r_bins(esp_r_field(arguments, "bins"));
  gbt_predictors table;
  if (!gbt_r_predictors(context, esp_r_field(arguments, "table"), bins.features, NULL, &table)) {
    return R_NilValue;
  }
  const int32_t *given = esp_r_optional_ints(arguments, "storage", bins.features);
  SEXP storage = PROTECT(Rf_allocVector(INTSXP, bins.features));
  for (int32_t j = 0; j < bins.features; j++) {
    INTEGER(storage)[j] = given ? given[j] : (int32_t)gbt_best_storage(&table, j);
  }
  SEXP codes = gbt_r_encode(context, &table, &bins, storage);
  UNPROTECT(1);
  return codes;
}

ESP_R_ENTRY(gbt_cut)
ESP_R_ENTRY(gbt_bin_rows)
