#include "gbt/loss/lambdarank.h"

#include "base/sum.h"
#include "base/threads.h"

enum { QUERIES_PER_TASK = 16 };

typedef struct query_job query_job;
struct query_job {
  // Is given the query's documents in order, and as many to spare.
  void (*visit)(const query_job *job, int32_t query, const gbt_document *ranked,
                gbt_document *spare);
  const gbt_queries *queries;
  const double *y, *scores;
  gbt_document *scratch;
  int32_t top;
  double *gains;
  gbt_gradient *gradients;
};

static int32_t size_of(const gbt_queries *queries, int32_t query) {
  return queries->starts[query + 1] - queries->starts[query];
}

static void rank_queries(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const query_job *job = data;
  const gbt_queries *queries = job->queries;
  const int64_t end = esp_min((task + 1) * QUERIES_PER_TASK, queries->count);
  for (int32_t query = (int32_t)task * QUERIES_PER_TASK; query < end; query++) {
    const int64_t start = queries->starts[query], size = size_of(queries, query);
    gbt_document *from = job->scratch + 2 * start, *to = from + size;
    for (int64_t i = 0; i < size; i++) {
      from[i] = gbt_make_document(job->scores, job->y, queries->rows[start + i]);
    }
    for (int64_t width = 1; width < size; width *= 2) {
      for (int64_t i = 0; i < size; i++) gbt_merge_document(from, size, width, i, to);
      gbt_document *const merged = to;
      to = from;
      from = merged;
    }
    job->visit(job, query, from, to);
  }
}

static void visit_queries(esp_context *context, query_job job) {
  esp_parallel(context, esp_ceil_div(job.queries->count, QUERIES_PER_TASK),
               100.0 * (double)job.queries->places, rank_queries, &job);
}

// Tied documents share their ranks evenly.
static void discount_gains(const query_job *job, int32_t query, const gbt_document *ranked,
                           gbt_document *spare) {
  (void)spare;
  const int32_t size = size_of(job->queries, query);
  double total = 0;
  for (int32_t begin = 0, end = 0; begin < size && begin < job->top; begin = end) {
    int64_t gain = 0;
    double discount = 0;
    do {
      gain += ranked[end].gain;
      discount += end < job->top ? job->queries->discounts[end] : 0;
    } while (++end < size && ranked[end].score == ranked[begin].score);
    total += (double)gain / (end - begin) * discount;
  }
  job->gains[query] = total;
}

static void find_gains(esp_context *context, const gbt_queries *queries, const double *y,
                       const double *scores, int32_t cutoff, double *gains) {
  const esp_resource *mark = esp_mark(context);
  gbt_document *scratch = ESP_NEW(context, gbt_document, 2 * queries->places);
  if (!scratch) return;
  visit_queries(context,
                (query_job){discount_gains, queries, y, scores, scratch, cutoff, gains, NULL});
  esp_release_to(context, mark);
}

bool gbt_group_queries(esp_context *context, const gbt_outcome *outcome, int32_t cutoff,
                       gbt_queries *queries) {
  int32_t count = 0, longest = 0;
  for (int64_t row = 0; row < outcome->rows; row++) {
    count = (int32_t)esp_max(count, outcome->queries[row]);
  }
  int32_t *starts = ESP_NEW(context, int32_t, (int64_t)count + 2);
  int32_t *rows = ESP_NEW(context, int32_t, outcome->rows);
  int32_t *owners = ESP_NEW(context, int32_t, outcome->rows);
  double *weights = ESP_NEW(context, double, count), *ideals = ESP_NEW(context, double, count);
  if (!esp_ok(context)) return false;
  // Counted two ahead, so that placing the rows leaves each query's start in its own entry.
  for (int64_t row = 0; row < outcome->rows; row++) {
    starts[outcome->queries[row] + 1] += gbt_weight(outcome, row) > 0;
  }
  for (int64_t k = 2; k <= count + 1; k++) {
    longest = (int32_t)esp_max(longest, starts[k]);
    starts[k] += starts[k - 1];
  }
  for (int32_t row = 0; row < outcome->rows; row++) {
    if (!(gbt_weight(outcome, row) > 0)) continue;
    const int32_t query = outcome->queries[row] - 1, place = starts[query + 1]++;
    rows[place] = row;
    owners[place] = query;
  }
  for (int32_t query = 0; query < count; query++) {
    double total = 0;
    for (int32_t place = starts[query]; place < starts[query + 1]; place++) {
      total += gbt_weight(outcome, rows[place]);
    }
    weights[query] = total / (double)esp_max(1, starts[query + 1] - starts[query]);
  }
  double *discounts = ESP_NEW(context, double, longest);
  if (!discounts) return false;
  for (int32_t k = 0; k < longest; k++) discounts[k] = esp_log(2) / esp_log(k + 2.0);
  *queries = (gbt_queries){starts[count], count,   longest, rows,     owners,
                           starts,        weights, ideals,  discounts};
  find_gains(context, queries, outcome->y, outcome->y, cutoff, ideals);
  return esp_ok(context);
}

static void add_pairs(const query_job *job, int32_t query, const gbt_document *ranked,
                      gbt_document *spare) {
  const int32_t size = size_of(job->queries, query);
  for (int32_t rank = 0; rank < size; rank++) spare[rank] = gbt_with_odds(ranked, rank);
  for (int32_t rank = 0; rank < size; rank++) {
    job->gradients[spare[rank].row] = gbt_lambda(job->queries, query, spare, rank, job->top);
  }
}

void gbt_lambdarank_derive(esp_context *context, const gbt_queries *queries, int32_t top,
                           const double *y, const double *links, gbt_document *scratch,
                           gbt_gradient *gradients) {
  visit_queries(context, (query_job){add_pairs, queries, y, links, scratch, top, NULL, gradients});
}

double gbt_ndcg(esp_context *context, const gbt_queries *queries, int32_t cutoff, const double *y,
                const double *links) {
  double *gains = ESP_NEW(context, double, queries->count);
  find_gains(context, queries, y, links, cutoff, gains);
  if (!esp_ok(context)) return NAN;
  esp_sum total = {0}, weight = {0};
  for (int32_t query = 0; query < queries->count; query++) {
    const double ideal = queries->ideals[query];
    esp_sum_add(&total, queries->weights[query] * (ideal > 0 ? gains[query] / ideal : 1));
    esp_sum_add(&weight, queries->weights[query]);
  }
  return esp_sum_value(&total) / esp_sum_value(&weight);
}
