// The exact lasso path, by least angle regression with drops (Efron et al., 2004).
//
// With the regressors' correlations C, their correlations c with the outcome, and the least-squares
// slopes b, the path minimises beta'C beta / 2 - c'beta + lambda sum_j |beta_j| / |b_j|. So
// |b_j| |c - C beta|_j equals lambda for an active regressor, and is at most lambda for the others.
// Both beta and c - C beta are linear in lambda until a knot, where a regressor enters or drops.
// Each knot is found from where those lines would be at lambda = 0, and not by subtracting from the
// last knot, so that it keeps its precision however many orders of magnitude lambda has fallen.
//
// There is no floor on lambda. But k regressors cost k log n, so beyond k = best BIC / log n even a
// perfect fit loses. The path stops at 2k + 32: to win from there it would have to drop most again.
#include "lingam/edges/lasso.h"

#include <float.h>

#include "base/math.h"

static const double *correlations_of(const lingam_regression *regression, int32_t variable) {
  return regression->correlations + (int64_t)variable * regression->columns;
}

static void find_direction(lingam_lasso *path) {
  const lingam_regression *regression = &path->regression;
  const lingam_factor *active = path->active;
  for (int32_t k = 0; k < active->size; k++) {
    const int32_t j = active->members[k];
    path->direction[k] = path->signs[j] / fabs(regression->slopes[j]);
  }
  lingam_solve_lower(active, active->size, path->direction);
  lingam_solve_upper(active, active->size, path->direction);
  memset(path->rates, 0, (size_t)regression->outcome * sizeof(double));
  for (int32_t k = 0; k < active->size; k++) {
    lingam_add_multiple(path->rates, path->direction[k],
                        correlations_of(regression, active->members[k]), regression->outcome);
  }
}

// Moves the coefficients and covariances along their lines, by a fall of lambda.
static void descend(lingam_lasso *path, double fall) {
  lingam_add_multiple(path->covariances, -fall, path->rates, path->regression.outcome);
  for (int32_t k = 0; k < path->active->size; k++) {
    path->beta[path->active->members[k]] += fall * path->direction[k];
  }
}

// Expects the lines at lambda = 0. Rounding could reverse the `previous` knot, so that is barred.
static lingam_knot next_knot(const lingam_lasso *path, lingam_knot previous) {
  lingam_knot next = {0, -1, 0};
  for (int32_t j = 0; j < path->regression.outcome; j++) {
    const double weight = fabs(path->regression.slopes[j]);
    const double sign = path->covariances[j] < 0 ? -1 : 1;
    if (weight == 0 || path->signs[j] != 0 || (j == previous.variable && sign == previous.sign))
      continue;
    const double lambda = weight * path->covariances[j] / (sign - weight * path->rates[j]);
    if (lambda > next.lambda) next = (lingam_knot){lambda, j, sign};
  }
  for (int32_t k = 0; k < path->active->size; k++) {
    const int32_t j = path->active->members[k];
    if (j == previous.variable || path->beta[j] * path->signs[j] >= 0) continue;
    const double lambda = path->beta[j] / path->direction[k];
    if (lambda > next.lambda) next = (lingam_knot){lambda, j, 0};
  }
  if (next.lambda > path->lambda) next.lambda = path->lambda;
  return next;
}

static void drop(lingam_lasso *path, int32_t variable) {
  int32_t position = 0;
  while (path->active->members[position] != variable) position++;
  lingam_factor_remove(path->active, position);
  path->beta[variable] = path->signs[variable] = 0;
}

// RSS / sigma^2 + k log n, less a constant: `excess` is (RSS - RSS of least squares) / n.
static double bic(const lingam_lasso *path) {
  const lingam_regression *regression = &path->regression;
  double excess = 0;
  for (int32_t j = 0; j < regression->outcome; j++) {
    excess += (regression->slopes[j] - path->beta[j]) * path->covariances[j];
  }
  const double degrees_of_freedom = regression->rows - regression->regressors - 1;
  return excess * degrees_of_freedom / regression->variance + path->active->size * path->log_rows;
}

lingam_lasso lingam_lasso_start(lingam_regression regression, lingam_factor *factor,
                                double *scratch, bool *kept) {
  const int64_t q = regression.outcome;
  memset(scratch, 0, LINGAM_LASSO_VECTORS * (size_t)q * sizeof *scratch);
  memset(kept, 0, (size_t)q * sizeof *kept);
  factor->size = 0;
  lingam_lasso path = {.regression = regression,
                       .active = factor,
                       .kept = kept,
                       .lambda = DBL_MAX,
                       .log_rows = esp_log(regression.rows),
                       .beta = scratch,
                       .signs = scratch + q,
                       .covariances = scratch + 2 * q,
                       .direction = scratch + 3 * q,
                       .rates = scratch + 4 * q,
                       .previous = {0, -1, 0}};
  memcpy(path.covariances, correlations_of(&regression, regression.outcome),
         (size_t)q * sizeof(double));
  path.best = bic(&path);
  return path;
}

lingam_path_state lingam_lasso_step(lingam_lasso *path) {
  const int64_t q = path->regression.outcome;
  find_direction(path);
  descend(path, path->lambda);
  const lingam_knot next = next_knot(path, path->previous);
  descend(path, -next.lambda);
  path->lambda = next.lambda;
  if (next.variable >= 0) {
    path->previous = (lingam_knot){0, next.variable, path->signs[next.variable]};
    if (next.sign == 0) drop(path, next.variable);
  }
  const double score = bic(path);
  if (score < path->best) {
    path->best = score;
    for (int32_t j = 0; j < q; j++) path->kept[j] = path->signs[j] != 0;
  }
  const double largest_useful = path->best / path->log_rows;
  if (next.variable < 0 || path->active->size > 2 * largest_useful + 32) return LINGAM_PATH_ENDED;
  if (next.sign != 0) {
    path->signs[next.variable] = next.sign;
    lingam_factor_append(path->active, next.variable,
                         correlations_of(&path->regression, next.variable));
  }
  return ++path->steps < 100 * (q + 1) ? LINGAM_PATH_RUNNING : LINGAM_PATH_STALLED;
}
