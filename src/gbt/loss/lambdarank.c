#include "gbt/loss/lambdarank.h"

#include "base/threads.h"

enum { QUERIES_PER_TASK = 16 };

typedef struct query_job query_job;
struct query_job {
  // Is given the query's documents in order, and as many to spare.
  void (*visit)(const query_job *job, int32_t query, const gbt_document *ranked,
                gbt_document *spare);
  const gbt_queries *queries;
  const double *y, *scores;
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
    gbt_document *from = queries->documents + 2 * start, *to = from + size;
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

void gbt_discounted_gains(esp_context *context, const gbt_queries *queries, const double *y,
                          const double *scores, int32_t cutoff, double *gains) {
  visit_queries(context, (query_job){discount_gains, queries, y, scores, cutoff, gains, NULL});
}

const gbt_queries *gbt_group_queries(esp_context *context, const gbt_outcome *outcome,
                                     int32_t cutoff) {
  int32_t count = 0, longest = 0;
  for (int64_t row = 0; row < outcome->rows; row++) {
    count = (int32_t)esp_max(count, outcome->queries[row]);
  }
  int32_t *starts = ESP_NEW(context, int32_t, (int64_t)count + 2);
  int32_t *rows = ESP_NEW(context, int32_t, outcome->rows);
  int32_t *owners = ESP_NEW(context, int32_t, outcome->rows);
  double *weights = ESP_NEW(context, double, count), *ideals = ESP_NEW(context, double, count);
  if (!esp_ok(context)) return NULL;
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
  gbt_document *documents = ESP_NEW(context, gbt_document, 2 * (int64_t)starts[count]);
  gbt_queries *queries = ESP_NEW(context, gbt_queries, 1);
  if (!queries) return NULL;
  for (int32_t k = 0; k < longest; k++) discounts[k] = esp_log(2) / esp_log(k + 2.0);
  *queries = (gbt_queries){starts[count], count,   longest, rows,      owners,
                           starts,        weights, ideals,  discounts, documents};
  gbt_discounted_gains(context, queries, outcome->y, outcome->y, cutoff, ideals);
  return queries;
}

const void *gbt_lambdarank_prepare(esp_context *context, const gbt_outcome *outcome) {
  return gbt_group_queries(context, outcome, INT32_MAX);
}

static void add_pairs(const query_job *job, int32_t query, const gbt_document *ranked,
                      gbt_document *spare) {
  const int32_t size = size_of(job->queries, query);
  for (int32_t rank = 0; rank < size; rank++) spare[rank] = gbt_with_odds(ranked, rank);
  for (int32_t rank = 0; rank < size; rank++) {
    job->gradients[spare[rank].row] = gbt_lambda(job->queries, query, spare, rank, job->top);
  }
}

bool gbt_lambdarank_gradients(esp_context *context, const gbt_objective *objective,
                              const gbt_outcome *outcome, const void *prepared,
                              const double *scores, gbt_gradient *gradients) {
  const gbt_queries *queries = prepared;
  // Rows of weight zero are in no query, so their gradients must be cleared.
  if (queries->places < outcome->rows)
    memset(gradients, 0, (size_t)outcome->rows * sizeof *gradients);
  visit_queries(context, (query_job){add_pairs, queries, outcome->y, scores, objective->option,
                                     NULL, gradients});
  return true;
}
