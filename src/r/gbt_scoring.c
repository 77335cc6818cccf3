#include "r/gbt_scoring.h"

#include "gbt/loss/link.h"
#include "gbt/predict/lines.h"
#include "gbt/predict/predict.h"
#include "r/call.h"
#include "r/gbt_derived.h"
#include "r/gbt_lines.h"
#include "r/gbt_loss.h"
#include "r/gbt_schedule.h"
#include "r/gbt_table.h"

// The first `rounds` trees of each output.
static gbt_forest read_forest(SEXP forest, int64_t rounds, int32_t outputs) {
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
      .trees = (int32_t)esp_max(0, esp_min(esp_min(rounds, INT32_MAX) * outputs, LENGTH(sizes))),
      .outputs = outputs};
}

// R never moves a vector, but aligns it less strictly than a route needs.
static gbt_route *routes_in(SEXP bytes) {
  uint8_t *start = RAW(bytes);
  return (gbt_route *)(void *)(start + (-(uintptr_t)start & (sizeof(gbt_route) - 1)));
}

// From the result of gbt_compile(), for a table that is not sparse.
static gbt_model compiled_model(SEXP compiled, const gbt_forest *forest) {
  SEXP routes = esp_r_vector(compiled, "routes", RAWSXP, ESP_ANY_LENGTH);
  SEXP sets = esp_r_vector(compiled, "level_sets", INTSXP, ESP_ANY_LENGTH);
  SEXP roots = esp_r_vector(compiled, "roots", INTSXP, forest->trees);
  const gbt_trees trees = {routes_in(routes),
                           (double *)forest->value,
                           XLENGTH(sets) > 0 ? (uint32_t *)INTEGER(sets) : NULL,
                           INTEGER(roots),
                           forest->trees,
                           forest->outputs};
  return (gbt_model){trees, XLENGTH(routes) / (int64_t)sizeof(gbt_route) - 1, XLENGTH(sets)};
}

bool gbt_r_read_fit(esp_context *context, SEXP arguments, gbt_r_scoring *scoring) {
  SEXP fit = esp_r_field(arguments, "fit");
  scoring->objective = gbt_r_objective(esp_r_field(fit, "objective"));
  scoring->base_scores = esp_r_doubles(fit, "base_link", scoring->objective.score_width);
  scoring->bins = gbt_r_bins(esp_r_field(fit, "bins"));
  scoring->forest = read_forest(esp_r_field(fit, "forest"),
                                (int64_t)esp_r_int(arguments, "rounds") * gbt_r_parallel_trees(fit),
                                scoring->objective.trees_per_round);
  SEXP compiled = esp_r_field(arguments, "compiled");
  if (compiled != R_NilValue) {
    scoring->used = (bool *)RAW(esp_r_vector(compiled, "used", RAWSXP, scoring->bins.features));
    scoring->lines = gbt_r_compiled_lines(esp_r_field(compiled, "lines"));
    return true;
  }
  scoring->used = ESP_NEW(context, bool, scoring->bins.features);
  return esp_ok(context) &&
         gbt_forest_check(context, &scoring->forest, &scoring->bins, scoring->used) &&
         gbt_r_read_lines(context, fit, &scoring->forest, &scoring->bins, &scoring->lines);
}

static SEXP encode_used(esp_context *context, SEXP list, const gbt_bins *bins, const bool *used) {
  gbt_predictors table;
  if (!gbt_r_predictors(context, list, bins->features, used, &table)) return R_NilValue;
  SEXP storage = PROTECT(Rf_allocVector(INTSXP, bins->features));
  for (int32_t j = 0; j < bins->features; j++) {
    INTEGER(storage)[j] = (int32_t)(used[j] ? gbt_best_storage(&table, j) : GBT_UNUSED);
  }
  SEXP codes = gbt_r_encode(context, &table, bins, storage);
  UNPROTECT(1);
  return codes;
}

// A derived column that the trees use needs the codes of its sources.
static SEXP encode_with_derived(esp_context *context, SEXP arguments,
                                const gbt_r_scoring *scoring) {
  SEXP columns = esp_r_field(esp_r_field(esp_r_field(arguments, "fit"), "bins"), "derived");
  SEXP table = esp_r_field(arguments, "table");
  if (columns == R_NilValue) return encode_used(context, table, &scoring->bins, scoring->used);
  const gbt_bins predictors = gbt_r_predictor_bins(scoring->bins, columns);
  const gbt_derived *derived = gbt_r_derived(context, columns, &predictors);
  bool *needed = ESP_NEW(context, bool, predictors.features);
  if (!needed) return R_NilValue;
  memcpy(needed, scoring->used, (size_t)predictors.features * sizeof *needed);
  for (int32_t j = predictors.features; j < scoring->bins.features; j++) {
    const int32_t *sources = derived[j - predictors.features].sources;
    for (int32_t side = 0; scoring->used[j] && side < 2; side++) {
      if (sources[side] != GBT_NONE) needed[sources[side]] = true;
    }
  }
  SEXP codes = PROTECT(encode_used(context, table, &predictors, needed));
  if (esp_ok(context)) codes = gbt_r_extend(context, codes, &scoring->bins, derived, scoring->used);
  UNPROTECT(1);
  return codes;
}

// A card can walk many rows while the host still encodes others, if only their codes are needed.
static bool leaves_uncoded(esp_context *context, SEXP arguments, const gbt_r_scoring *scoring) {
  SEXP table = esp_r_field(arguments, "table");
  return context->device != ESP_CPU && esp_r_field(arguments, "codes") == R_NilValue &&
         esp_r_int(table, "rows") > 2 * GBT_UNCODED_BLOCK && !esp_r_flag(table, "sparse") &&
         !scoring->lines.of_node &&
         esp_r_field(esp_r_field(esp_r_field(arguments, "fit"), "bins"), "derived") == R_NilValue;
}

static void prepare_uncoded(esp_context *context, SEXP arguments, gbt_r_scoring *scoring) {
  const int32_t features = scoring->bins.features;
  int32_t *storage = ESP_NEW(context, int32_t, features);
  if (!storage || !gbt_r_predictors(context, esp_r_field(arguments, "table"), features,
                                    scoring->used, &scoring->uncoded))
    return;
  for (int32_t j = 0; j < features; j++) storage[j] = scoring->used[j] ? GBT_DENSE : GBT_UNUSED;
  scoring->table.codes.rows = scoring->uncoded.rows;
  if (gbt_lay_out(context, &scoring->bins, storage, &scoring->table.layout))
    gbt_forest_compile(context, &scoring->forest, &scoring->table.layout, &scoring->model);
}

// Once the fit is read.
static SEXP prepare_coded(esp_context *context, SEXP arguments, gbt_r_scoring *scoring) {
  const gbt_bins *bins = &scoring->bins;
  SEXP codes = esp_r_field(arguments, "codes");
  if (codes == R_NilValue) codes = encode_with_derived(context, arguments, scoring);
  PROTECT(codes);
  if (esp_ok(context) && gbt_r_table(context, codes, bins, &scoring->table)) {
    SEXP compiled = esp_r_field(arguments, "compiled");
    if (compiled == R_NilValue) {
      gbt_forest_compile(context, &scoring->forest, &scoring->table.layout, &scoring->model);
    } else {
      scoring->model = compiled_model(compiled, &scoring->forest);
    }
    if (scoring->lines.of_node)
      gbt_r_read_unbinned(context, esp_r_field(arguments, "table"), scoring->used, &scoring->table);
  }
  UNPROTECT(1);
  return codes;
}

SEXP gbt_r_prepare_scoring(esp_context *context, SEXP arguments, gbt_r_scoring *scoring) {
  return gbt_r_read_fit(context, arguments, scoring) ? prepare_coded(context, arguments, scoring)
                                                     : R_NilValue;
}

SEXP gbt_r_predict(esp_context *context, SEXP arguments,
                   bool (*add_model)(esp_context *context, const gbt_r_scoring *scoring,
                                     double *scores)) {
  const esp_resource *mark = esp_mark(context);
  gbt_r_scoring scoring = {0};
  if (!gbt_r_read_fit(context, arguments, &scoring)) return R_NilValue;
  const bool uncoded = leaves_uncoded(context, arguments, &scoring);
  if (uncoded) prepare_uncoded(context, arguments, &scoring);
  PROTECT(uncoded ? R_NilValue : prepare_coded(context, arguments, &scoring));
  const int64_t rows = scoring.table.codes.rows;
  SEXP scores = PROTECT(Rf_allocVector(REALSXP, rows * scoring.objective.score_width));
  if (esp_ok(context) && rows > 0) {
    const gbt_outcome start = {
        .rows = rows, .offsets = esp_r_optional_doubles(arguments, "offset", XLENGTH(scores))};
    gbt_start_scores(scoring.base_scores, scoring.objective.score_width, &start, REAL(scores));
    const bool added = scoring.lines.of_node
                           ? gbt_add_linear_model(context, &scoring.model, &scoring.lines,
                                                  &scoring.table, REAL(scores))
                           : add_model(context, &scoring, REAL(scores));
    if (added && esp_r_flag(arguments, "response")) {
      gbt_to_responses(context, &scoring.objective, rows, REAL(scores));
    }
  }
  esp_release_to(context, mark);
  UNPROTECT(2);
  return scores;
}

// The checked trees in the form that is walked, as R vectors that R keeps between calls.
static SEXP gbt_compile(esp_context *context, SEXP arguments) {
  gbt_r_scoring scoring = {0};
  gbt_r_prepare_scoring(context, arguments, &scoring);
  const gbt_model *model = &scoring.model;
  if (!model->trees.routes) return R_NilValue;
  const char *names[] = {"used", "routes", "level_sets", "roots", "lines", ""};
  SEXP compiled = PROTECT(Rf_mkNamed(VECSXP, names));
  uint8_t *used = RAW(esp_r_add(compiled, 0, RAWSXP, scoring.table.layout.count));
  for (int32_t j = 0; j < scoring.table.layout.count; j++)
    used[j] = scoring.table.layout.features[j].width > 0;
  SEXP routes = esp_r_add(compiled, 1, RAWSXP, (model->nodes + 1) * (int64_t)sizeof(gbt_route));
  memcpy(routes_in(routes), model->trees.routes, (size_t)model->nodes * sizeof(gbt_route));
  SET_VECTOR_ELT(compiled, 2, esp_r_copy(INTSXP, model->trees.level_sets, model->level_words));
  SET_VECTOR_ELT(compiled, 3, esp_r_copy(INTSXP, model->trees.roots, model->trees.count));
  SET_VECTOR_ELT(compiled, 4, gbt_r_compile_lines(&scoring.lines, model->nodes));
  UNPROTECT(1);
  return compiled;
}

ESP_R_ENTRY(gbt_compile)
