#include "gbt/rows.h"

#include "base/threads.h"
#include "gbt/loss/registry.h"
#include "gbt/predict/predict.h"

enum { SUMMED_ROWS_PER_TASK = 1 << 14, CHUNK_ROWS = 8192, NODES_PER_TASK = 16 };

// Sums -------------------------------------------------------------------------------------------

typedef struct {
  gbt_terms terms;
  const gbt_objective *objective;
  const gbt_outcome *outcome;
  const double *constants;
  const gbt_gradient *gradients; // of a joint loss
  int64_t width;
  esp_sum *sums; // `width` for each thread
} sum_job;

static double score_of(const sum_job *job, int32_t output, int64_t row) {
  const gbt_outcome *outcome = job->outcome;
  return job->constants[output] +
         (outcome->offsets ? outcome->offsets[output * outcome->rows + row] : 0);
}

// A class counts towards its own score, and a censored time by the log of a finite bound.
static void add_outcome(const sum_job *job, int64_t row, esp_sum *sums) {
  const gbt_outcome *outcome = job->outcome;
  const int32_t width = job->objective->score_width;
  const double weight = gbt_weight(outcome, row), y = outcome->y[row];
  if (job->objective->loss->outcome == GBT_CLASSES) {
    esp_sum_add(&sums[(int32_t)y], weight);
  } else if (gbt_is_censored(job->objective->loss)) {
    const double time = y > 0 ? y : outcome->y[outcome->rows + row];
    esp_sum_add(&sums[0], isfinite(time) ? weight * esp_log(time) : 0);
  } else {
    esp_sum_add(&sums[0], weight * y);
  }
  esp_sum_add(&sums[width], weight);
  if (outcome->offsets) esp_sum_add(&sums[width + 1], weight * outcome->offsets[row]);
}

// Most weights are 0 or 1, and so are many outcomes. Counting those is several times quicker.
static void add_outcomes(const sum_job *job, int64_t begin, int64_t end, esp_sum *sums) {
  const gbt_outcome outcome = *job->outcome;
  const gbt_loss *loss = job->objective->loss;
  const bool plain = loss->outcome != GBT_CLASSES && !gbt_is_censored(loss) && !outcome.offsets;
  int64_t rows = 0, ones = 0;
  for (int64_t row = begin; row < end; row++) {
    const double weight = gbt_weight(&outcome, row), y = outcome.y[row];
    if (plain & ((weight == 0) | (weight == 1)) & ((y == 0) | (y == 1))) {
      rows += weight == 1;
      ones += (weight == 1) & (y == 1);
    } else if (weight > 0) {
      add_outcome(job, row, sums);
    }
  }
  esp_sum_add(&sums[0], (double)ones);
  esp_sum_add(&sums[job->objective->score_width], (double)rows);
}

static void add_gradient(const sum_job *job, int64_t row, esp_sum *sums) {
  const double score = score_of(job, 0, row), weight = gbt_weight(job->outcome, row);
  gbt_gradient gradient = {0, 0};
  if (job->gradients) {
    gradient = job->gradients[row];
  } else {
    const gbt_block block = {&score,    job->outcome->y + row, &weight,
                             &gradient, job->outcome->rows,    1};
    // Only losses with one score come here. Unless told so, gcc warns of a read past `score`.
    const gbt_objective objective = gbt_with_one_score(*job->objective);
    gbt_block_gradients(objective.id, &objective, block);
  }
  esp_sum_add(&sums[0], gradient.g);
  esp_sum_add(&sums[1], gradient.h);
}

static void add_probabilities(const sum_job *job, int64_t row, esp_sum *sums) {
  const int32_t classes = job->objective->score_width;
  double largest = -INFINITY, total = 0;
  for (int32_t k = 0; k < classes; k++) largest = fmax(largest, score_of(job, k, row));
  for (int32_t k = 0; k < classes; k++) total += esp_exp(score_of(job, k, row) - largest);
  const double scale = gbt_weight(job->outcome, row) / total;
  for (int32_t k = 0; k < classes; k++) {
    esp_sum_add(&sums[k], scale * esp_exp(score_of(job, k, row) - largest));
  }
}

static void add_exponent(const sum_job *job, int64_t row, esp_sum *sums) {
  const double weight = gbt_weight(job->outcome, row);
  const uint32_t exponent = esp_exponent(job->outcome->y[row] - score_of(job, 0, row));
  if (exponent == 0) return;
  esp_sum_add(&sums[0], weight * ((int32_t)exponent - 1023));
  esp_sum_add(&sums[1], weight);
}

static void add_rows(void *data, int64_t task, int32_t thread) {
  static void (*const add_row[])(const sum_job *, int64_t,
                                 esp_sum *) = {[GBT_SUM_GRADIENTS] = add_gradient,
                                               [GBT_SUM_PROBABILITIES] = add_probabilities,
                                               [GBT_SUM_EXPONENTS] = add_exponent};
  const sum_job *job = data;
  const int64_t begin = task * SUMMED_ROWS_PER_TASK;
  const int64_t end = esp_min(begin + SUMMED_ROWS_PER_TASK, job->outcome->rows);
  esp_sum *sums = job->sums + thread * job->width;
  if (job->terms == GBT_SUM_OUTCOMES) {
    add_outcomes(job, begin, end, sums);
    return;
  }
  for (int64_t row = begin; row < end; row++) {
    if (gbt_weight(job->outcome, row) > 0) add_row[job->terms](job, row, sums);
  }
}

static const gbt_gradient *gradients_at(esp_context *context, const gbt_booster *booster,
                                        const double *constant) {
  const gbt_outcome *outcome = &booster->outcome;
  double *scores = ESP_NEW(context, double, outcome->rows);
  gbt_gradient *gradients = ESP_NEW(context, gbt_gradient, outcome->rows);
  if (!gradients) return NULL;
  gbt_start_scores(constant, 1, outcome, scores);
  gbt_joint_gradients(context, booster, scores, gradients);
  return gradients;
}

static bool sum(gbt_rows *rows, gbt_terms terms, const double *constants, int32_t count,
                esp_sum *sums) {
  esp_context *context = rows->context;
  const gbt_booster *booster = rows->booster;
  const esp_resource *mark = esp_mark(context);
  // A spare sum keeps the threads off each other's cache lines.
  sum_job job = {terms, &booster->objective, &booster->outcome, constants, NULL, count + 1, NULL};
  if (terms == GBT_SUM_GRADIENTS && gbt_is_joint(booster->objective.loss)) {
    job.gradients = gradients_at(context, booster, constants);
  }
  job.sums = ESP_NEW(context, esp_sum, job.width * context->threads);
  if (!esp_parallel_polled(context, esp_ceil_div(booster->outcome.rows, SUMMED_ROWS_PER_TASK),
                           10.0 * SUMMED_ROWS_PER_TASK, add_rows, &job)) {
    return false;
  }
  for (int32_t k = 0; k < count; k++) {
    sums[k] = job.sums[k];
    for (int64_t thread = 1; thread < context->threads; thread++) {
      esp_sum_merge(&sums[k], &job.sums[thread * job.width + k]);
    }
  }
  esp_release_to(context, mark);
  return true;
}

// Residuals --------------------------------------------------------------------------------------

// The arrays have a place for each output and row, and exist only under a loss that refits.
typedef struct {
  gbt_rows rows;
  double *leaf_numbers; // counted from 1; zero where there are no trees
  int32_t *leaves;
  uint64_t *keys;
  // Each chunk lists the rows that still match their leaf's digits, so later passes are short.
  uint16_t *matching;
  int32_t *matching_counts;
  int64_t chunks; // of one output's rows
} host_rows;

typedef struct {
  const host_rows *host;
  gbt_refit refit;
  const double *scores;
  int32_t pass;
} residual_job;

typedef struct {
  int32_t output, rows;
  int64_t row, cell; // the first
} chunk;

static chunk chunk_of(const residual_job *job, int64_t task) {
  const int64_t rows = job->refit.outcome.rows, output = task / job->host->chunks;
  const int64_t row = task % job->host->chunks * CHUNK_ROWS;
  return (chunk){(int32_t)output, (int32_t)esp_min(CHUNK_ROWS, rows - row), row,
                 output * rows + row};
}

static void place_chunk(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const residual_job *job = data;
  const host_rows *host = job->host;
  const chunk own = chunk_of(job, task);
  for (int32_t i = 0; i < own.rows; i++) {
    const int32_t number = (int32_t)host->leaf_numbers[own.cell + i];
    const int32_t leaf = number > 0 ? number - 1 : own.output;
    host->leaf_numbers[own.cell + i] = 0;
    gbt_place_residual(&job->refit, own.cell + i, own.row + i, leaf,
                       job->scores ? job->scores[own.cell + i] : 0);
    host->matching[own.cell + i] = (uint16_t)i;
  }
  host->matching_counts[task] = own.rows;
}

// The fast walk only adds values, so it is given the leaves' numbers as their values.
static bool find_leaves(const host_rows *host, const gbt_model *round) {
  gbt_trees numbered = round->trees;
  numbered.values = ESP_NEW(host->rows.context, double, round->nodes);
  if (!numbered.values) return false;
  for (int32_t i = 0; i < round->nodes; i++) numbered.values[i] = i + 1;
  return gbt_cpu_add_trees(host->rows.context, &numbered, host->rows.table, host->leaf_numbers);
}

static bool find_residuals(gbt_rows *rows, const gbt_model *round, const double *scores,
                           gbt_refit *refit) {
  const host_rows *host = (host_rows *)rows;
  const int64_t outputs = refit->objective.trees_per_round;
  if (round && !find_leaves(host, round)) return false;
  refit->leaves = host->leaves;
  refit->keys = host->keys;
  residual_job job = {host, *refit, scores, 0};
  esp_parallel(rows->context, outputs * host->chunks, 4.0 * (double)(outputs * refit->outcome.rows),
               place_chunk, &job);
  return true;
}

static void count_chunk(void *data, int64_t task, int32_t thread) {
  const residual_job *job = data;
  const gbt_refit refit = job->refit;
  const chunk own = chunk_of(job, task);
  const int32_t pass = job->pass;
  int64_t *copy = refit.counts + thread * refit.bins;
  if (pass >= gbt_digit_passes(&refit)) {
    for (int32_t i = 0; i < own.rows; i++)
      gbt_count_residual(&refit, pass, own.cell + i, own.row + i, copy);
    return;
  }
  uint16_t *matching = job->host->matching + own.cell;
  int32_t kept = 0;
  for (int32_t k = 0, count = job->host->matching_counts[task]; k < count; k++) {
    const uint16_t i = matching[kept] = matching[k];
    kept += gbt_count_residual(&refit, pass, own.cell + i, own.row + i, copy);
  }
  job->host->matching_counts[task] = kept;
}

static void merge_copies(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const residual_job *job = data;
  const gbt_refit refit = job->refit;
  const int64_t span = NODES_PER_TASK << refit.digit_bits;
  const int64_t end = esp_min((task + 1) * span, refit.bins);
  for (int64_t bin = task * span; bin < end; bin++) gbt_merge_copies(&refit, job->pass, bin);
}

static bool count_residuals(gbt_rows *rows, const gbt_refit *refit, int32_t pass) {
  residual_job job = {(host_rows *)rows, *refit, NULL, pass};
  esp_parallel_on(rows->context, refit->copies, refit->objective.trees_per_round * job.host->chunks,
                  count_chunk, &job);
  esp_parallel(rows->context, esp_ceil_div(refit->bins >> refit->digit_bits, NODES_PER_TASK),
               (double)(refit->copies * refit->bins), merge_copies, &job);
  return true;
}

gbt_rows *gbt_host_rows(esp_context *context, const gbt_table *table, const gbt_booster *booster) {
  host_rows *host = ESP_NEW(context, host_rows, 1);
  if (!host) return NULL;
  host->rows = (gbt_rows){context, table, booster, sum, find_residuals, count_residuals};
  if (booster->objective.loss->refit) {
    const int64_t outputs = booster->objective.trees_per_round, cells = outputs * table->codes.rows;
    host->chunks = esp_ceil_div(table->codes.rows, CHUNK_ROWS);
    host->leaf_numbers = ESP_NEW(context, double, cells);
    host->leaves = ESP_ROOM(context, int32_t, cells);
    host->keys = ESP_ROOM(context, uint64_t, cells);
    host->matching = ESP_ROOM(context, uint16_t, cells);
    host->matching_counts = ESP_NEW(context, int32_t, outputs * host->chunks);
  }
  return esp_ok(context) ? &host->rows : NULL;
}
