#include "gbt/refit.h"

#include "base/threads.h"

bool gbt_start_refit(gbt_rows *rows, const gbt_model *round, const double *scores,
                     gbt_refit *refit) {
  esp_context *context = rows->context;
  const gbt_booster *booster = rows->booster;
  const int64_t outputs = booster->objective.trees_per_round,
                nodes = round ? round->nodes : outputs;
  *refit = (gbt_refit){.kind = booster->objective.loss->refit,
                       .objective = booster->objective,
                       .outcome = booster->outcome,
                       .weight_unit = booster->weight_unit};
  gbt_size_refit(refit, rows->table->all_rows, nodes,
                 esp_threads_for(context, 4.0 * (double)(outputs * refit->outcome.rows)));
  refit->nodes = ESP_NEW(context, gbt_refit_node, nodes);
  refit->counts = ESP_NEW(context, int64_t, refit->copies * refit->bins);
  refit->totals = ESP_NEW(context, int64_t, refit->bins);
  return esp_ok(context) && rows->find_residuals(rows, round, scores, refit);
}

static bool run_passes(gbt_rows *rows, const gbt_refit *refit) {
  const int64_t nodes = refit->bins >> refit->digit_bits;
  for (int32_t pass = 0; pass < gbt_refit_passes(refit); pass++) {
    if (!esp_poll(rows->context, ESP_NO_PROGRESS)) return false;
    bool any_open = false;
    for (int64_t i = 0; i < nodes; i++) any_open |= refit->nodes[i].open;
    if (!any_open && pass > gbt_digit_passes(refit)) break;
    if (!any_open) memset(refit->totals, 0, (size_t)refit->bins * sizeof *refit->totals);
    if (any_open && !rows->count_residuals(rows, refit, pass)) return false;
    for (int64_t i = 0; i < nodes; i++) gbt_conclude_pass(refit, pass, i);
  }
  return true;
}

bool gbt_refit_trees(gbt_rows *rows, const gbt_growth *growth, const gbt_model *round,
                     const double *scores) {
  const esp_resource *mark = esp_mark(rows->context);
  const int32_t count = (int32_t)round->nodes;
  gbt_refit refit;
  if (!gbt_start_refit(rows, round, scores, &refit)) return false;
  for (int32_t i = 0; i < count; i++) refit.nodes[i] = gbt_open_tree_node(&refit, growth, i);
  if (!run_passes(rows, &refit)) return false;
  // Children come after their parents.
  for (int32_t i = count - 1; i >= 0; i--) gbt_gather_value(growth, refit.nodes, i);
  for (int32_t i = 0; i < count; i++) gbt_bound_value(growth, refit.nodes, i);
  esp_release_to(rows->context, mark);
  return true;
}

bool gbt_refit_constants(gbt_rows *rows, double *constants) {
  const int32_t outputs = rows->booster->objective.trees_per_round;
  gbt_refit refit;
  if (!gbt_start_refit(rows, NULL, rows->booster->outcome.offsets, &refit)) return false;
  for (int32_t k = 0; k < outputs; k++) refit.nodes[k] = gbt_open_node(&refit, k, true);
  if (!run_passes(rows, &refit)) return false;
  for (int32_t k = 0; k < outputs; k++) constants[k] = refit.nodes[k].value;
  return true;
}
