#include "r/gbt_derived.h"

#include "r/call.h"
#include "r/gbt_table.h"

static gbt_derived read_column(SEXP list, const gbt_bins *predictors) {
  static const char *const kinds[] = {"mean", "count", "within", "difference", "ratio", "product"};
  static const char *const operands[] = {"first", "second"};
  SEXP sources = esp_r_vector(list, "sources", INTSXP, ESP_ANY_LENGTH);
  gbt_derived column = {.kind =
                            (gbt_derived_kind)esp_r_choice(list, "kind", kinds, GBT_DERIVED_KINDS),
                        .sources = {GBT_NONE, GBT_NONE}};
  const int32_t sides = LENGTH(sources);
  if (sides != 2 && !(sides == 1 && gbt_is_looked_up(&column)))
    esp_r_raise_damaged("sources", "is invalid");
  for (int32_t side = 0; side < sides; side++) {
    const int32_t source = INTEGER_ELT(sources, side);
    if (source < 1 || source > predictors->features) esp_r_raise_damaged("sources", "is invalid");
    column.sources[side] = source - 1;
    column.operands[side] =
        esp_r_doubles(list, operands[side], (int64_t)predictors->counts[source - 1] + 1);
  }
  if (!gbt_is_looked_up(&column)) return column;
  SEXP keys = esp_r_vector(list, "keys", REALSXP, ESP_ANY_LENGTH);
  column.keys = REAL_RO(keys);
  column.key_count = XLENGTH(keys);
  column.values = esp_r_doubles(list, "values", column.key_count);
  return column;
}

gbt_derived *gbt_r_derived(esp_context *context, SEXP columns, const gbt_bins *predictors) {
  gbt_derived *derived = ESP_NEW(context, gbt_derived, Rf_xlength(columns));
  for (int64_t j = 0; derived && j < Rf_xlength(columns); j++)
    derived[j] = read_column(VECTOR_ELT(columns, j), predictors);
  return derived;
}

gbt_bins gbt_r_predictor_bins(gbt_bins bins, SEXP columns) {
  if (!Rf_isNewList(columns) || Rf_xlength(columns) >= bins.features)
    esp_r_raise_damaged("derived", "is invalid");
  bins.features -= Rf_length(columns);
  return bins;
}

SEXP gbt_r_room_to_extend(esp_context *context, SEXP codes, const gbt_bins *bins, const bool *used,
                          gbt_table *from, gbt_table *to) {
  SEXP old_storage = esp_r_vector(codes, "storage", INTSXP, ESP_ANY_LENGTH);
  gbt_bins predictors = *bins;
  predictors.features = LENGTH(old_storage);
  SEXP storage = PROTECT(Rf_allocVector(INTSXP, bins->features));
  int32_t *own = INTEGER(storage);
  for (int32_t j = 0; j < bins->features; j++) {
    own[j] = j < predictors.features ? INTEGER_ELT(old_storage, j)
             : !used || used[j]      ? GBT_DENSE
                                     : GBT_UNUSED;
  }
  SEXP extended = R_NilValue;
  if (gbt_r_table(context, codes, &predictors, from) &&
      gbt_lay_out(context, bins, own, &to->layout)) {
    const int64_t rows = from->codes.rows;
    extended = PROTECT(gbt_r_new_codes(&to->layout, rows, storage, &to->codes));
    if (to->layout.sparse > 0)
      to->codes.entries = INTEGER(esp_r_add(extended, 4, INTSXP, from->codes.row_starts[rows]));
    UNPROTECT(1);
  }
  UNPROTECT(1);
  return extended;
}

SEXP gbt_r_extend(esp_context *context, SEXP codes, const gbt_bins *bins,
                  const gbt_derived *derived, const bool *used) {
  gbt_table from, to;
  SEXP extended = PROTECT(gbt_r_room_to_extend(context, codes, bins, used, &from, &to));
  if (extended != R_NilValue) gbt_extend_table(context, &from, derived, NULL, &to);
  UNPROTECT(1);
  return extended;
}

// From the `bins` with derived columns and the `codes` without.
static SEXP gbt_extend_codes(esp_context *context, SEXP arguments) {
  SEXP columns = esp_r_field(esp_r_field(arguments, "bins"), "derived");
  const gbt_bins bins = gbt_r_bins(esp_r_field(arguments, "bins")),
                 predictors = gbt_r_predictor_bins(bins, columns);
  const gbt_derived *derived = gbt_r_derived(context, columns, &predictors);
  if (!derived) return R_NilValue;
  return gbt_r_extend(context, esp_r_field(arguments, "codes"), &bins, derived, NULL);
}

ESP_R_ENTRY(gbt_extend_codes)
