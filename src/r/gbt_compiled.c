// Checked trees in the form that is walked, as R vectors that R/gbt-compiled.R keeps between calls.
#include "r/entry.h"
#include "r/gbt.h"

// R never moves a vector, but aligns it less strictly than a route needs.
static gbt_route *routes_in(SEXP bytes) {
  uint8_t *start = RAW(bytes);
  return (gbt_route *)(void *)(start + (-(uintptr_t)start & (sizeof(gbt_route) - 1)));
}

gbt_model gbt_r_compiled_model(SEXP compiled, const gbt_forest *forest) {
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

static void add_words(SEXP list, int64_t index, const void *words, int64_t count) {
  SEXP vector = esp_r_add(list, index, INTSXP, count);
  if (count > 0) memcpy(INTEGER(vector), words, (size_t)count * sizeof(int32_t));
}

static SEXP gbt_compile(esp_context *context, SEXP arguments) {
  gbt_r_scoring scoring = {0};
  gbt_r_prepare_scoring(context, arguments, &scoring);
  if (!esp_ok(context)) return R_NilValue;
  const gbt_model *model = &scoring.model;
  const char *names[] = {"used", "routes", "level_sets", "roots", ""};
  SEXP compiled = PROTECT(Rf_mkNamed(VECSXP, names));
  uint8_t *used = RAW(esp_r_add(compiled, 0, RAWSXP, scoring.layout.count));
  for (int32_t j = 0; j < scoring.layout.count; j++) used[j] = scoring.layout.features[j].width > 0;
  SEXP routes = esp_r_add(compiled, 1, RAWSXP, (model->nodes + 1) * (int64_t)sizeof(gbt_route));
  memcpy(routes_in(routes), model->trees.routes, (size_t)model->nodes * sizeof(gbt_route));
  add_words(compiled, 2, model->trees.level_sets, model->level_words);
  add_words(compiled, 3, model->trees.roots, model->trees.count);
  UNPROTECT(1);
  return compiled;
}

ESP_R_ENTRY(gbt_compile)
