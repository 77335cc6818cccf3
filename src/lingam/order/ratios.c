#include "lingam/order/ratios.h"

#include "base/threads.h"

enum { PAIRS_PER_TASK = 128 };

static void clear_requests(lingam_ledger *ledger) {
  ledger->pairs->count = ledger->means->count = 0;
  ledger->half_empty[LINGAM_SCREENED] = ledger->half_empty[LINGAM_EXACT] = -1;
}

bool lingam_ledger_open(lingam_ledger *ledger, const lingam_search *search) {
  esp_context *context = search->engine->context;
  const int64_t columns = (int64_t)search->engine->table_count * search->p;
  *ledger = (lingam_ledger){.search = search,
                            .differences = ESP_NEW(context, lingam_estimate, columns * search->p),
                            .negentropy = ESP_NEW(context, lingam_estimate, columns),
                            .pairs = esp_vector_new(context, sizeof(lingam_pair)),
                            .means = esp_vector_new(context, sizeof(lingam_means))};
  if (!esp_ok(context)) return false;
  clear_requests(ledger);
  // The first guess: the more two variables are correlated, the more one counts against the other.
  for (int64_t k = 0; k < columns * search->p; k++) {
    ledger->differences[k].value = -0.01 * fabs(search->correlations[k]);
  }
  return true;
}

// The stamp moves at once, so that nothing is asked for twice. The value follows in this round.
static bool request_column(lingam_ledger *ledger, int32_t table, int32_t column, int32_t level) {
  lingam_estimate *known = &ledger->negentropy[(int64_t)table * ledger->search->p + column];
  if (lingam_level(ledger, known) >= level) return true;
  known->stamp = (uint16_t)(ledger->base + level);
  lingam_pair *pairs = ledger->pairs->items;
  int64_t *half_empty = &ledger->half_empty[level];
  if (*half_empty >= 0 && pairs[*half_empty].table == table) {
    pairs[*half_empty].y = column;
    *half_empty = -1;
    return true;
  }
  *half_empty = ledger->pairs->count;
  lingam_pair *added = esp_vector_grow(ledger->search->engine->context, ledger->pairs, 1);
  if (added) *added = (lingam_pair){table, column, column, level == LINGAM_EXACT, true, 0, 1};
  return added != NULL;
}

bool lingam_ledger_request(lingam_ledger *ledger, int32_t table, int32_t i, int32_t j) {
  lingam_estimate *forward = &lingam_differences(ledger, table, i)[j];
  lingam_estimate *backward = &lingam_differences(ledger, table, j)[i];
  if (forward->requested) return true;
  // Screening is skipped where its error drowned the value last time.
  const bool drowned = forward->value < forward->error && forward->value > -3 * forward->error;
  const bool exact =
      lingam_level(ledger, forward) == LINGAM_SCREENED || (drowned && !ledger->search->scores);
  forward->requested = backward->requested = true;
  if (!request_column(ledger, table, i, exact ? LINGAM_EXACT : LINGAM_SCREENED) ||
      !request_column(ledger, table, j, exact ? LINGAM_EXACT : LINGAM_SCREENED)) {
    return false;
  }
  lingam_pair *added = esp_vector_grow(ledger->search->engine->context, ledger->pairs, 1);
  if (!added) return false;
  *added = lingam_standard_pair(ledger->search, table, i, j);
  added->exact = exact;
  return true;
}

// How far an entropy lies below that of the normal law, and the most that screening can be off.
typedef struct {
  double value, error;
} bounded;

static bounded negentropy_of(const lingam_pair *pair, lingam_means means) {
  const double k1 = 79.047, k2 = 7.4129, slack = lingam_screening_error(pair->scale);
  const double even = (double)means.log_cosh / LINGAM_UNIT - 0.37457;
  const double odd = (double)means.gauss / LINGAM_UNIT;
  return (bounded){k1 * (even * even) + k2 * (odd * odd),
                   (k1 * (2 * fabs(even) + slack) + k2 * (2 * fabs(odd) + slack)) * slack};
}

static void record_column(lingam_ledger *ledger, const lingam_pair *pair, int32_t column,
                          lingam_means means) {
  lingam_estimate *known = &ledger->negentropy[(int64_t)pair->table * ledger->search->p + column];
  if (lingam_level(ledger, known) == LINGAM_EXACT && !pair->exact) return;
  const bounded found = negentropy_of(pair, means);
  known->value = found.value;
  known->error = (float)found.error;
}

// Records D_ij from the negentropies of the residuals of i on j and of j on i. Returns false if an
// exact value lies outside the bounds that screening gave it.
static bool record_difference(lingam_ledger *ledger, const lingam_pair *pair, int32_t i, int32_t j,
                              bounded of_i, bounded of_j) {
  const lingam_search *search = ledger->search;
  const lingam_estimate *columns = ledger->negentropy + (int64_t)pair->table * search->p;
  const uint8_t *roles = search->roles + (int64_t)(pair->table / search->groups) * search->p;
  const double value = roles[j] == LINGAM_DETACHED
                           ? columns[i].value - of_i.value
                           : (columns[i].value + of_j.value) - (columns[j].value + of_i.value);
  lingam_estimate *known = &lingam_differences(ledger, pair->table, i)[j];
  const bool held =
      lingam_level(ledger, known) == LINGAM_UNKNOWN || fabs(value - known->value) <= known->error;
  *known = (lingam_estimate){
      .value = value,
      .error = (float)(columns[i].error + of_j.error + columns[j].error + of_i.error),
      .stamp = (uint16_t)(ledger->base + (pair->exact ? LINGAM_EXACT : LINGAM_SCREENED))};
  return held;
}

typedef struct {
  lingam_ledger *ledger;
  bool held;
} record_job;

// No pair is asked for twice in a round, so tasks write to different estimates.
static void record_pairs(void *data, int64_t task, int32_t thread) {
  (void)thread;
  record_job *job = data;
  const lingam_pair *pairs = job->ledger->pairs->items;
  const lingam_means *means = job->ledger->means->items;
  const int64_t end = esp_min((task + 1) * PAIRS_PER_TASK, job->ledger->pairs->count);
  bool held = true;
  for (int64_t k = task * PAIRS_PER_TASK; k < end; k++) {
    const lingam_pair *pair = &pairs[k];
    if (pair->alone) continue;
    const bounded of_x = negentropy_of(pair, means[2 * k]);
    const bounded of_y = negentropy_of(pair, means[2 * k + 1]);
    held &= record_difference(job->ledger, pair, pair->x, pair->y, of_x, of_y);
    held &= record_difference(job->ledger, pair, pair->y, pair->x, of_y, of_x);
  }
  if (!held) __atomic_store_n(&job->held, false, __ATOMIC_RELAXED);
}

bool lingam_ledger_settle(lingam_ledger *ledger) {
  lingam_engine *engine = ledger->search->engine;
  const lingam_pair *pairs = ledger->pairs->items;
  const int64_t count = ledger->pairs->count;
  lingam_means *means = esp_vector_grow(engine->context, ledger->means, 2 * count);
  if (!means || !engine->operations->entropy(engine, pairs, count, means)) return false;
  for (int64_t k = 0; k < count; k++) {
    if (!pairs[k].alone) continue;
    record_column(ledger, &pairs[k], pairs[k].x, means[2 * k]);
    record_column(ledger, &pairs[k], pairs[k].y, means[2 * k + 1]);
  }
  record_job job = {ledger, count > 0};
  esp_parallel_polled(engine->context, esp_ceil_div(count, PAIRS_PER_TASK), 30.0 * PAIRS_PER_TASK,
                      record_pairs, &job);
  clear_requests(ledger);
  if (!job.held) {
    esp_fail(engine->context, ESP_ERROR_INTERNAL,
             "Internal error: the bounds of the causal order's scores do not hold.");
  }
  return esp_ok(engine->context);
}
