// The entry point that learns derived columns, cuts them into bins and adds them to a table.
#include "gbt/data/cuts.h"
#include "gbt/derive.h"
#include "r/call.h"
#include "r/gbt_derived.h"
#include "r/gbt_loss.h"
#include "r/gbt_table.h"

static SEXP learnt_fields(const gbt_derived *column, const gbt_layout *layout) {
  const char *names[] = {"keys", "values", "second", ""};
  SEXP fields = PROTECT(Rf_mkNamed(VECSXP, names));
  if (gbt_is_looked_up(column)) {
    SET_VECTOR_ELT(fields, 0, esp_r_copy(REALSXP, column->keys, column->key_count));
    SET_VECTOR_ELT(fields, 1, esp_r_copy(REALSXP, column->values, column->key_count));
  } else if (column->kind == GBT_WITHIN) {
    const int32_t levels = layout->features[column->sources[1]].bins;
    SET_VECTOR_ELT(fields, 2, esp_r_copy(REALSXP, column->operands[1], levels));
  }
  UNPROTECT(1);
  return fields;
}

static const int32_t *read_outputs(esp_context *context, SEXP columns, int32_t most) {
  int32_t *outputs = ESP_NEW(context, int32_t, LENGTH(columns));
  for (int32_t j = 0; outputs && j < LENGTH(columns); j++) {
    const int32_t output = esp_r_int(VECTOR_ELT(columns, j), "output");
    if (output < 1 || output > most) esp_r_raise_damaged("output", "is invalid");
    outputs[j] = output - 1;
  }
  return outputs;
}

// Writes the values of `count` columns in the sample's `rows`, and returns the cuts of each.
static const gbt_cuts *cut_sample(esp_context *context, SEXP sample, gbt_derived_values *values,
                                  int32_t count, double *sampled) {
  SEXP numbers = esp_r_vector(sample, "rows", INTSXP, ESP_ANY_LENGTH);
  const int32_t size = LENGTH(numbers);
  int32_t *rows = ESP_NEW(context, int32_t, size);
  gbt_column *columns = ESP_NEW(context, gbt_column, count);
  const int32_t *categorical = ESP_NEW(context, int32_t, count);
  if (!categorical) return NULL;
  for (int32_t i = 0; i < size; i++) rows[i] = INTEGER_ELT(numbers, i) - 1;
  for (int32_t j = 0; j < count; j++)
    columns[j] = (gbt_column){.reals = sampled + (int64_t)j * size, .stored = size};
  if (!values->read(values, rows, size, sampled)) return NULL;
  const gbt_predictors table = {size, columns};
  return gbt_find_cuts(context, &table, count, categorical, esp_r_doubles(sample, "weights", size),
                       esp_r_int(sample, "max_bin"));
}

// The bins of the `predictors`, and then those of `count` numbers with these cuts.
static SEXP joined_bins(const gbt_bins *predictors, const gbt_cuts *cuts, int32_t count) {
  const int32_t first = predictors->features;
  int64_t total = predictors->cut_count;
  for (int32_t j = 0; j < count; j++) total += cuts[j].count;
  const char *names[] = {"counts", "categorical", "edges", ""};
  SEXP bins = PROTECT(Rf_mkNamed(VECSXP, names));
  int32_t *counts = INTEGER(esp_r_add(bins, 0, INTSXP, first + count));
  int32_t *categorical = LOGICAL(esp_r_add(bins, 1, LGLSXP, first + count));
  double *edges = REAL(esp_r_add(bins, 2, REALSXP, total));
  for (int32_t j = 0; j < first + count; j++) {
    counts[j] = j < first ? predictors->counts[j] : cuts[j - first].count + 1;
    categorical[j] = j < first && predictors->categorical[j];
  }
  for (int64_t i = 0; i < predictors->cut_count; i++) *edges++ = predictors->cuts[i];
  for (int32_t j = 0; j < count; j++) {
    for (int32_t k = 0; k < cuts[j].count; k++) *edges++ = cuts[j].values[k];
  }
  UNPROTECT(1);
  return bins;
}

// From a booster's task, with its `base_link`, the rows' `inner_folds` and the `columns` to learn.
// `cutting` has the bins of all features, or else the `rows`, `weights` and `max_bin` of a sample
// that places the new cuts. Returns the fields that were `learnt` for each column, the `bins` and
// `codes` of all features, and the values of the `sampled` rows, column by column.
static SEXP gbt_learn_columns(esp_context *context, SEXP arguments) {
  SEXP columns = esp_r_field(arguments, "columns"), cutting = esp_r_field(arguments, "cutting");
  const int32_t count = LENGTH(columns);
  const gbt_bins predictors = gbt_r_bins(esp_r_field(arguments, "bins"));
  gbt_derived *derived = gbt_r_derived(context, columns, &predictors);
  gbt_table table, extended;
  if (!derived || !gbt_r_task_table(context, arguments, &table)) return R_NilValue;
  gbt_objective objective = gbt_r_objective(esp_r_field(arguments, "objective"));
  objective.callback = esp_r_function(esp_r_field(arguments, "callback"));
  const gbt_outcome outcome = gbt_r_outcome(arguments, &objective, table.codes.rows);
  const gbt_derive_task task = {&table, &objective, &outcome,
                                esp_r_doubles(arguments, "base_link", objective.score_width),
                                esp_r_ints(arguments, "inner_folds", outcome.rows)};
  const int32_t *outputs = read_outputs(context, columns, objective.trees_per_round);
  gbt_derived_values *values = gbt_learn_derived(context, &task, derived, outputs, count);
  if (!values) return R_NilValue;

  const char *names[] = {"learnt", "bins", "codes", "sampled", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names)), learnt = esp_r_add(result, 0, VECSXP, count);
  for (int32_t j = 0; j < count; j++)
    SET_VECTOR_ELT(learnt, j, learnt_fields(&derived[j], &table.layout));
  SET_VECTOR_ELT(result, 1, cutting);
  const int64_t size = Rf_xlength(esp_r_field(cutting, "rows"));
  if (size > 0) {
    double *sampled = REAL(esp_r_add(result, 3, REALSXP, size * count));
    const gbt_cuts *cuts = cut_sample(context, cutting, values, count, sampled);
    if (cuts) SET_VECTOR_ELT(result, 1, joined_bins(&predictors, cuts, count));
  }
  if (esp_ok(context)) {
    const gbt_bins bins = gbt_r_bins(VECTOR_ELT(result, 1));
    SEXP codes = esp_r_field(arguments, "codes");
    if (bins.features != predictors.features + count) esp_r_raise_damaged("derived", "is invalid");
    SET_VECTOR_ELT(result, 2, gbt_r_room_to_extend(context, codes, &bins, NULL, &table, &extended));
    if (esp_ok(context)) values->encode(values, &extended);
  }
  UNPROTECT(1);
  return result;
}

ESP_R_ENTRY(gbt_learn_columns)
