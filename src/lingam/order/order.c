// Each step finds the candidates, lets a measure choose among them, and regresses the winner out
// of the other unordered columns.
//
// The working columns stay standardised, and their correlations follow from the previous ones
// without a pass over the rows. That update magnifies rounding error by the factor that a column's
// variance has shrunk, so a table is measured afresh when the factor grows large.
#include "lingam/order/order.h"

#include "base/threads.h"
#include "lingam/order/search.h"

static const double SHRINKAGE_BEFORE_REFRESH = 0x1p-14;

typedef struct {
  lingam_search search;
  double *fresh_variances; // [table][variable]: the variances when the table was last measured
  lingam_moments *moments; // scratch for one table
  lingam_pair *pairs;      // those of this step's elimination, `left` for each table
} stepper;

bool lingam_sound(const lingam_batch *batch, int32_t groups, int64_t problem) {
  for (int32_t group = 0; group < groups; group++) {
    if (batch->flaws[problem * groups + group].kind != LINGAM_SOUND) return false;
  }
  return true;
}

double lingam_group_weight(const lingam_search *search, int32_t group) {
  return search->engine->tables[group].rows / search->rows;
}

lingam_pair lingam_standard_pair(const lingam_search *search, int32_t table, int32_t x, int32_t y) {
  const double rho = search->correlations[((int64_t)table * search->p + x) * search->p + y];
  return (lingam_pair){
      .table = table, .x = x, .y = y, .rho = rho, .scale = 1 / sqrt((1 - rho) * (1 + rho))};
}

// Updates one row of a table's correlations. Each product is symmetric in i and j, so the matrix
// stays so to the last bit.
static void update_correlations(void *data, int64_t index, int32_t thread) {
  (void)thread;
  const stepper *steps = data;
  const lingam_search *search = &steps->search;
  const lingam_pair own = steps->pairs[index],
                    *others = steps->pairs + index - index % search->left;
  const int64_t column = (int64_t)own.table * search->p + own.x;
  double *row = search->correlations + column * search->p;
  for (const lingam_pair *other = others; other < others + search->left; other++) {
    row[other->x] = (row[other->x] - own.rho * other->rho) * (own.scale * other->scale);
  }
  search->variances[column] *= (1 - own.rho) * (1 + own.rho);
}

static bool refresh_if_worn(stepper *steps, const lingam_pair *pairs) {
  lingam_search *search = &steps->search;
  const int64_t first = (int64_t)pairs->table * search->p;
  const double *variances = search->variances + first;
  double *fresh = steps->fresh_variances + first;
  bool worn = false;
  for (int32_t k = 0; k < search->left; k++) {
    worn |= variances[pairs[k].x] < SHRINKAGE_BEFORE_REFRESH * fresh[pairs[k].x];
  }
  if (!worn) return true;
  memcpy(fresh, variances, (size_t)search->p * sizeof *fresh);
  return lingam_correlate(search->engine, pairs->table, 1, steps->moments,
                          search->correlations + first * search->p);
}

static bool eliminate_winners(stepper *steps) {
  lingam_search *search = &steps->search;
  int64_t count = 0;
  for (int32_t table = 0; table < search->engine->table_count; table++) {
    const int64_t problem = table / search->groups;
    const int32_t winner = search->winners[problem];
    for (int32_t k = 0; k < search->left && winner != LINGAM_ABANDONED; k++) {
      const int32_t variable = search->unordered[problem * search->p + k];
      steps->pairs[count++] = lingam_standard_pair(search, table, variable, winner);
    }
  }
  esp_context *context = search->engine->context;
  search->engine->operations->eliminate(search->engine, steps->pairs, count);
  esp_parallel_polled(context, count, search->left, update_correlations, steps);
  for (int64_t k = 0; k < count && esp_ok(context); k += search->left) {
    refresh_if_worn(steps, steps->pairs + k);
  }
  return esp_ok(context);
}

static void record_winners(lingam_search *search, int32_t *orders) {
  for (int64_t problem = 0; problem < search->problems; problem++) {
    const int32_t winner = search->winners[problem];
    if (winner == LINGAM_ABANDONED) continue;
    orders[(problem + 1) * search->p - search->left] = winner;
    int32_t *unordered = search->unordered + problem * search->p;
    for (int32_t k = 0, kept = 0; k < search->left; k++) {
      if (unordered[k] != winner) unordered[kept++] = unordered[k];
    }
  }
  search->left--;
}

static bool start(stepper *steps, lingam_batch *batch, int32_t groups,
                  const lingam_method *method) {
  esp_context *context = batch->engine.context;
  const int64_t p = batch->variables, tables = batch->engine.table_count;
  const int64_t problems = tables / groups;
  lingam_search *search = &steps->search;
  *search = (lingam_search){.engine = &batch->engine,
                            .prior = method->prior,
                            .soft_prior = method->soft_prior,
                            .p = batch->variables,
                            .problems = (int32_t)problems,
                            .groups = groups,
                            .left = batch->variables,
                            .unordered = ESP_NEW(context, int32_t, problems * p),
                            .roles = ESP_NEW(context, uint8_t, problems * p),
                            .winners = ESP_NEW(context, int32_t, problems),
                            .correlations = ESP_NEW(context, double, (tables * p * p)),
                            .variances = ESP_NEW(context, double, (tables * p))};
  steps->fresh_variances = ESP_NEW(context, double, (tables * p));
  steps->moments = ESP_NEW(context, lingam_moments, p);
  steps->pairs = ESP_NEW(context, lingam_pair, tables * p);
  if (!esp_ok(context)) return false;
  memcpy(search->correlations, batch->correlations, (size_t)(tables * p * p) * sizeof(double));
  for (int32_t group = 0; group < groups; group++) search->rows += batch->engine.tables[group].rows;
  for (int64_t k = 0; k < tables * p; k++) search->variances[k] = steps->fresh_variances[k] = 1;
  for (int64_t k = 0; k < problems * p; k++) search->unordered[k] = (int32_t)(k % p);
  for (int64_t k = 0; k < problems; k++) {
    search->winners[k] = lingam_sound(batch, groups, k) ? LINGAM_UNDECIDED : LINGAM_ABANDONED;
  }
  return true;
}

bool lingam_order(lingam_batch *batch, int32_t groups, const lingam_method *method,
                  lingam_span span, int32_t *orders, double *scores) {
  esp_context *context = batch->engine.context;
  stepper steps;
  if (!start(&steps, batch, groups, method)) return false;
  lingam_search *search = &steps.search;
  lingam_race *race = method->measure == LINGAM_PWLING ? lingam_race_new(search) : NULL;
  esp_vector *pairs = esp_vector_new(context, sizeof(lingam_kernel_pair));
  esp_vector *information = esp_vector_new(context, sizeof(double));
  for (int64_t step = 0; step < search->p; step++) {
    // A step's work falls about in proportion to the variables left.
    const double left = (double)search->left / search->p;
    if (!esp_poll(context, span.to - (span.to - span.from) * left * left)) return false;
    for (int64_t problem = 0; problem < search->problems; problem++) {
      if (search->winners[problem] != LINGAM_ABANDONED) lingam_find_candidates(search, problem);
    }
    search->scores = scores ? scores + step * search->p : NULL;
    if (!esp_ok(context)) return false;
    if (!(race ? lingam_race_run(race) : lingam_kernel_choose(search, pairs, information))) {
      return false;
    }
    record_winners(search, orders);
    if (search->left > 1) eliminate_winners(&steps);
  }
  return esp_ok(context);
}
