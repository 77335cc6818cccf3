// A fit's `forest`: one R vector for each field of gbt_record, with the trees' sizes and levels.
#include "r/gbt.h"

gbt_forest gbt_r_forest(SEXP forest, int32_t rounds, int32_t outputs) {
  SEXP sizes = esp_r_vector(forest, "size", INTSXP, ESP_ANY_LENGTH);
  SEXP value = esp_r_vector(forest, "value", REALSXP, ESP_ANY_LENGTH);
  SEXP levels = esp_r_vector(forest, "levels", INTSXP, ESP_ANY_LENGTH);
  const int64_t nodes = XLENGTH(value);
  return (gbt_forest){
      .sizes = INTEGER_RO(sizes),
      .feature = esp_r_ints(forest, "feature", nodes),
      .left = esp_r_ints(forest, "left", nodes),
      .bin = esp_r_ints(forest, "bin", nodes),
      .missing_left = LOGICAL_RO(esp_r_vector(forest, "missing_left", LGLSXP, nodes)),
      .levels = INTEGER_RO(levels),
      .value = REAL_RO(value),
      .nodes = nodes,
      .level_count = XLENGTH(levels),
      .trees = (int32_t)esp_max(0, esp_min((int64_t)rounds * outputs, LENGTH(sizes))),
      .outputs = outputs};
}

static void add_integers(SEXP list, int64_t index, const esp_vector *vector) {
  int32_t *out = INTEGER(esp_r_add(list, index, INTSXP, vector->count));
  if (vector->count > 0) memcpy(out, vector->items, (size_t)vector->count * sizeof *out);
}

SEXP gbt_r_from_forest(const gbt_forest_builder *forest) {
  const char *names[] = {"size", "levels", "feature", "left",  "bin", "missing_left",
                         "rows", "value",  "gain",    "cover", ""};
  SEXP list = PROTECT(Rf_mkNamed(VECSXP, names));
  add_integers(list, 0, forest->sizes);
  add_integers(list, 1, forest->levels);
  const int64_t nodes = forest->records->count;
  int32_t *feature = INTEGER(esp_r_add(list, 2, INTSXP, nodes));
  int32_t *left = INTEGER(esp_r_add(list, 3, INTSXP, nodes));
  int32_t *bin = INTEGER(esp_r_add(list, 4, INTSXP, nodes));
  int32_t *missing_left = LOGICAL(esp_r_add(list, 5, LGLSXP, nodes));
  int32_t *rows = INTEGER(esp_r_add(list, 6, INTSXP, nodes));
  double *value = REAL(esp_r_add(list, 7, REALSXP, nodes));
  double *gain = REAL(esp_r_add(list, 8, REALSXP, nodes));
  double *cover = REAL(esp_r_add(list, 9, REALSXP, nodes));
  const gbt_record *records = forest->records->items;
  for (int64_t i = 0; i < nodes; i++) {
    feature[i] = records[i].feature;
    left[i] = records[i].left;
    bin[i] = records[i].bin;
    missing_left[i] = records[i].missing_left;
    rows[i] = records[i].rows;
    value[i] = records[i].value;
    gain[i] = records[i].gain;
    cover[i] = records[i].cover;
  }
  UNPROTECT(1);
  return list;
}
