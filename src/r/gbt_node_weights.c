// The entry point that weighs a fit's nodes by the rows of a session's table.
#include "gbt/predict/node_weights.h"

#include "r/call.h"
#include "r/gbt_scoring.h"
#include "r/gbt_train.h"

// The unit, as a power of two, in which the weights of all shards sum to less than 2^53. R can then
// add the shards' results exactly.
static int32_t weight_unit(SEXP totals) {
  const int32_t row_bits = 64 - __builtin_clzll((uint64_t)esp_r_int(totals, "weighted_rows") | 1);
  const int32_t top = (int32_t)esp_exponent(esp_r_double(totals, "heaviest")) - 1022;
  return (int32_t)esp_max(top - esp_min(GBT_WIDEST_BITS, 53 - row_bits), -1022);
}

// From list(fit, rounds, codes, weights), with the `totals` of the weights over all shards.
static SEXP gbt_node_weights(esp_context *context, SEXP arguments) {
  const esp_resource *mark = esp_mark(context);
  gbt_backend *backend = gbt_r_current_session(context)->backend;
  gbt_r_scoring scoring = {0};
  PROTECT(gbt_r_prepare_scoring(context, arguments, &scoring));
  const int64_t rows = backend->table->codes.rows, nodes = scoring.model.nodes;
  const double *weights = esp_r_optional_doubles(arguments, "weights", rows);
  const int32_t unit = weights ? weight_unit(esp_r_field(arguments, "totals")) : 0;
  int64_t *fixed = weights ? ESP_NEW(context, int64_t, rows) : NULL;
  for (int64_t row = 0; fixed && row < rows; row++)
    fixed[row] = esp_fixed_weight(weights[row], unit);
  int64_t *sums = ESP_NEW(context, int64_t, nodes);
  SEXP result = PROTECT(Rf_allocVector(REALSXP, nodes));
  if (esp_ok(context) && backend->weigh_leaves(backend, &scoring.model, fixed, sums)) {
    gbt_weigh_splits(&scoring.model, sums);
    double *scaled = REAL(result);
    for (int64_t node = 0; node < nodes; node++) scaled[node] = (double)sums[node] * esp_pow2(unit);
  }
  esp_release_to(context, mark);
  UNPROTECT(2);
  return result;
}

ESP_R_ENTRY(gbt_node_weights)
