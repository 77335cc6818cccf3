// Chooses regressors by the adaptive lasso (Zou, 2006) and BIC, from correlations alone.
#ifndef ESP_LINGAM_EDGES_LASSO_H
#define ESP_LINGAM_EDGES_LASSO_H

#include "lingam/math/cholesky.h"

// The outcome is variable `outcome` of the matrix, and the regressors are those before it.
typedef struct {
  const double *correlations;
  int32_t columns, outcome;
  int32_t rows;
  int32_t regressors;   // those allowed
  const double *slopes; // by least squares on them, and 0 for the others
  double variance;      // the residual variance of that fit
} lingam_regression;

enum { LINGAM_LASSO_VECTORS = 5 };

typedef struct {
  double lambda;
  int32_t variable; // -1 at the end of the path
  double sign;      // with which it enters, or 0 if it leaves
} lingam_knot;

// A path over a thousand regressors takes seconds, so it is traced a knot at a time, between polls.
typedef struct {
  lingam_regression regression;
  lingam_factor *active;
  bool *kept; // for each regressor, whether the best knot so far has it
  double lambda, log_rows, best;
  double *beta, *signs; // a sign is 0 for an inactive regressor
  double *covariances;  // c - C beta: those of the regressors with the residual
  double *direction;    // how beta grows as lambda falls, by position in the factor
  double *rates;        // how `covariances` shrinks as lambda falls
  lingam_knot previous; // the last knot's regressor, and its sign before that knot
  int64_t steps;
} lingam_lasso;

typedef enum { LINGAM_PATH_ENDED, LINGAM_PATH_RUNNING, LINGAM_PATH_STALLED } lingam_path_state;

// `scratch` holds LINGAM_LASSO_VECTORS * columns.
lingam_lasso lingam_lasso_start(lingam_regression regression, lingam_factor *factor,
                                double *scratch, bool *kept);

// Moves to the next knot.
lingam_path_state lingam_lasso_step(lingam_lasso *path);

#endif
