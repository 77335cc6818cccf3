#include "r/gbt_derived.h"

#include "gbt/derive.h"
#include "r/call.h"
#include "r/gbt_loss.h"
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

SEXP gbt_r_extend(esp_context *context, SEXP codes, const gbt_bins *bins,
                  const gbt_derived *derived, const bool *used, const double *const *given) {
  SEXP old_storage = esp_r_vector(codes, "storage", INTSXP, ESP_ANY_LENGTH);
  gbt_bins predictors = *bins;
  predictors.features = LENGTH(old_storage);
  SEXP storage = PROTECT(Rf_allocVector(INTSXP, bins->features));
  for (int32_t j = 0; j < bins->features; j++) {
    INTEGER(storage)
    [j] = j < predictors.features ? INTEGER_ELT(old_storage, j)
          : !used || used[j]      ? GBT_DENSE
                                  : GBT_UNUSED;
  }
  gbt_table from, to;
  SEXP extended = R_NilValue;
  if (gbt_r_table(context, codes, &predictors, &from) &&
      gbt_lay_out(context, bins, INTEGER_RO(storage), &to.layout)) {
    const int64_t rows = from.codes.rows;
    extended = PROTECT(gbt_r_new_codes(&to.layout, rows, storage, &to.codes));
    if (to.layout.sparse > 0)
      to.codes.entries = INTEGER(esp_r_add(extended, 4, INTSXP, from.codes.row_starts[rows]));
    gbt_extend_table(context, &from, derived, given, &to);
    UNPROTECT(1);
  }
  UNPROTECT(1);
  return extended;
}

// From the `bins` with derived columns and the `codes` without. `row_values` is NULL, or has the
// values that gbt_learn_columns() gave the rows of these codes.
static SEXP gbt_extend_codes(esp_context *context, SEXP arguments) {
  SEXP columns = esp_r_field(esp_r_field(arguments, "bins"), "derived"),
       values = esp_r_field(arguments, "row_values");
  const gbt_bins bins = gbt_r_bins(esp_r_field(arguments, "bins")),
                 predictors = gbt_r_predictor_bins(bins, columns);
  const gbt_derived *derived = gbt_r_derived(context, columns, &predictors);
  const double **given = ESP_NEW(context, const double *, Rf_xlength(columns));
  if (!given) return R_NilValue;
  for (int64_t j = 0; j < Rf_xlength(values); j++) given[j] = REAL_RO(VECTOR_ELT(values, j));
  return gbt_r_extend(context, esp_r_field(arguments, "codes"), &bins, derived, NULL, given);
}

static void add_learnt(SEXP list, const gbt_derived *column, const gbt_layout *layout) {
  if (gbt_is_looked_up(column)) {
    SET_VECTOR_ELT(list, 1, esp_r_copy(REALSXP, column->keys, column->key_count));
    SET_VECTOR_ELT(list, 2, esp_r_copy(REALSXP, column->values, column->key_count));
  } else if (column->kind == GBT_WITHIN) {
    SET_VECTOR_ELT(
        list, 3,
        esp_r_copy(REALSXP, column->operands[1], layout->features[column->sources[1]].bins));
  }
}

// From a booster's task, with its `base_link`, the rows' `inner_folds` and the `columns` to learn.
// Returns for each its `row_values`, and the fields that were learnt.
static SEXP gbt_learn_columns(esp_context *context, SEXP arguments) {
  SEXP columns = esp_r_field(arguments, "columns");
  const int32_t count = LENGTH(columns);
  const gbt_bins bins = gbt_r_bins(esp_r_field(arguments, "bins"));
  const gbt_derived *derived = gbt_r_derived(context, columns, &bins);
  gbt_learnt *learnt = ESP_NEW(context, gbt_learnt, count);
  gbt_table table;
  if (!learnt || !gbt_r_task_table(context, arguments, &table)) return R_NilValue;
  gbt_objective objective = gbt_r_objective(esp_r_field(arguments, "objective"));
  objective.callback = esp_r_function(esp_r_field(arguments, "callback"));
  const gbt_outcome outcome = gbt_r_outcome(arguments, &objective, table.codes.rows);
  const gbt_derive_task task = {&table, &objective, &outcome,
                                esp_r_doubles(arguments, "base_link", objective.score_width),
                                esp_r_ints(arguments, "inner_folds", outcome.rows)};
  SEXP result = PROTECT(Rf_allocVector(VECSXP, count));
  const char *names[] = {"row_values", "keys", "values", "second", ""};
  for (int32_t j = 0; j < count; j++) {
    SEXP list = SET_VECTOR_ELT(result, j, Rf_mkNamed(VECSXP, names));
    const int32_t output = esp_r_int(VECTOR_ELT(columns, j), "output");
    if (output < 1 || output > objective.trees_per_round)
      esp_r_raise_damaged("output", "is invalid");
    learnt[j] =
        (gbt_learnt){derived[j], output - 1, REAL(esp_r_add(list, 0, REALSXP, outcome.rows))};
  }
  gbt_learn_derived(context, &task, learnt, count);
  for (int32_t j = 0; j < count && esp_ok(context); j++)
    add_learnt(VECTOR_ELT(result, j), &learnt[j].column, &table.layout);
  UNPROTECT(1);
  return result;
}

ESP_R_ENTRY(gbt_extend_codes)
ESP_R_ENTRY(gbt_learn_columns)
