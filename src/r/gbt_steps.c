// The tests' handle on gbt/steps.h: one step of the session's first booster, on given inputs.
//
// R passes pairs and histograms as matrices of whole numbers, with a column for each row or bin: g,
// h and, in a histogram, the count of rows. Rows are numbered from 0, and so are features and bins.
#include "gbt/steps.h"
#include "r/call.h"
#include "r/gbt_train.h"

typedef struct {
  esp_context *context;
  const gbt_steps *steps;
  const gbt_layout *layout;
  gbt_booster *booster;
  gbt_tree_params tree;
  int32_t rows;
  SEXP arguments;
} step_call;

static gbt_histogram new_histograms(const step_call *call, int64_t bins) {
  const bool counted = call->steps->capacity(call->booster)->counts_rows;
  return (gbt_histogram){ESP_NEW(call->context, gbt_pair, bins),
                         counted ? ESP_NEW(call->context, int32_t, bins) : NULL};
}

// The root's rows in their new order, with how many went left. The split sends `bin` and those
// below it left, or the levels in the bit set `levels`.
static SEXP partition(const step_call *call) {
  SEXP levels = esp_r_field(call->arguments, "levels");
  const gbt_model sets = {.trees.level_sets =
                              levels == R_NilValue ? NULL : (uint32_t *)INTEGER(levels),
                          .level_words = Rf_xlength(levels)};
  const gbt_test test = sets.level_words > 0                          ? GBT_LEVEL_BITS
                        : esp_r_flag(call->arguments, "missing_left") ? GBT_MISSING_LEFT
                                                                      : GBT_MISSING_RIGHT;
  const uint32_t operand = sets.level_words > 0 ? 0 : (uint32_t)esp_r_int(call->arguments, "bin");
  gbt_expansion expansion = {.route = gbt_split_route(call->layout->features,
                                                      esp_r_int(call->arguments, "feature"), test,
                                                      operand, 0),
                             .count = 2,
                             .depth = 1,
                             .total_rows = call->rows,
                             .searched = true};
  const char *names[] = {"rows", "left", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  int32_t *rows = INTEGER(esp_r_add(result, 0, INTSXP, call->rows));
  if (call->steps->partition(call->booster, &expansion, 1, &sets))
    call->steps->read_rows(call->booster, (gbt_range){0, 1, 0, call->rows}, rows);
  SET_VECTOR_ELT(result, 1, Rf_ScalarInteger(expansion.rows[0]));
  UNPROTECT(1);
  return result;
}

// The histograms of consecutive runs of the root's rows, of the given `sizes`, one after another.
static SEXP histogram(const step_call *call) {
  SEXP sizes = esp_r_vector(call->arguments, "sizes", INTSXP, ESP_ANY_LENGTH);
  const int32_t count = LENGTH(sizes), bins = count * call->layout->bins;
  gbt_range *ranges = ESP_NEW(call->context, gbt_range, count);
  const gbt_histogram sums = new_histograms(call, bins);
  for (int32_t i = 0, begin = 0; ranges && i < count; begin += ranges[i++].rows) {
    ranges[i] = (gbt_range){0, 0, begin, INTEGER_ELT(sizes, i)};
  }
  if (!esp_ok(call->context) || !call->steps->histogram(call->booster, ranges, count, sums))
    return R_NilValue;
  SEXP result = Rf_allocMatrix(REALSXP, 3, bins);
  double *out = REAL(result);
  for (int32_t bin = 0; bin < bins; bin++) {
    *out++ = (double)sums.sums[bin].g;
    *out++ = (double)sums.sums[bin].h;
    *out++ = gbt_rows_in(sums, bin);
  }
  return result;
}

// The best splits of two siblings, a column for each, from their `totals` and the `histograms` of
// the first and of their parent.
static SEXP search(const step_call *call) {
  const int64_t bins = 2 * (int64_t)call->layout->bins;
  const double *totals = esp_r_doubles(call->arguments, "totals", 6),
               *in = esp_r_doubles(call->arguments, "histograms", 3 * bins);
  const gbt_histogram sums = new_histograms(call, bins);
  if (!esp_ok(call->context)) return R_NilValue;
  for (int64_t bin = 0; bin < bins; bin++, in += 3) {
    sums.sums[bin] = (gbt_pair){(int64_t)in[0], (int64_t)in[1]};
    if (sums.counts) sums.counts[bin] = (int32_t)in[2];
  }
  gbt_node nodes[2];
  for (int32_t side = 0; side < 2; side++, totals += 3) {
    nodes[side] = (gbt_node){.sum = {(int64_t)totals[0], (int64_t)totals[1]},
                             .lower = -call->tree.max_step,
                             .upper = call->tree.max_step,
                             .key = (uint64_t)side,
                             .rows = (int32_t)totals[2],
                             .parent = GBT_NONE,
                             .depth = 1,
                             .slot = side};
  }
  gbt_split best[2];
  if (!call->steps->search(call->booster, nodes, sums, best)) return R_NilValue;
  SEXP result = Rf_allocMatrix(REALSXP, 6, 2);
  for (int64_t side = 0; side < 2; side++) {
    const gbt_split split = best[side];
    const double fields[] = {split.feature,        split.bin,           split.kind, split.score,
                             (double)split.left.g, (double)split.left.h};
    memcpy(REAL(result) + 6 * side, fields, sizeof fields);
  }
  return result;
}

// From list(step, pairs, rows, wide) and the step's own inputs. The fixed-point unit is 1.
static SEXP gbt_run_step(esp_context *context, SEXP arguments) {
  static const char *const names[] = {"partition", "histogram", "search"};
  SEXP (*const steps[])(const step_call *) = {partition, histogram, search};
  const int32_t step = esp_r_choice(arguments, "step", names, 3);
  const gbt_r_session *session = gbt_r_current_session(context);
  const int64_t all_rows = session->table.codes.rows;
  const double *given = esp_r_doubles(arguments, "pairs", 2 * all_rows);
  SEXP rows = esp_r_vector(arguments, "rows", INTSXP, ESP_ANY_LENGTH);
  const gbt_exponents *exponents = ESP_NEW(context, gbt_exponents, 2);
  gbt_pair *pairs = ESP_NEW(context, gbt_pair, all_rows);
  if (!pairs) return R_NilValue;
  for (int64_t row = 0; row < all_rows; row++)
    pairs[row] = (gbt_pair){(int64_t)given[2 * row], (int64_t)given[2 * row + 1]};
  const gbt_scale scale = {.wide = esp_r_flag(arguments, "wide")};
  const step_call call = {context,
                          session->backend->steps,
                          &session->table.layout,
                          session->set.boosters,
                          gbt_make_tree_params(&session->set.boosters->params, exponents, scale, 0),
                          LENGTH(rows),
                          arguments};
  return call.steps->load(call.booster, &call.tree, pairs, INTEGER_RO(rows), call.rows)
             ? steps[step](&call)
             : R_NilValue;
}

ESP_R_ENTRY(gbt_run_step)
