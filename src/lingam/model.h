// What follows from a fitted model, x_t = c + B_0 x_t + B_1 x_(t-1) + ... + e_t. DirectLiNGAM's is
// the case with no lags.
#ifndef ESP_LINGAM_MODEL_MODEL_H
#define ESP_LINGAM_MODEL_MODEL_H

#include "lingam/data/status.h"

typedef struct {
  int32_t p, lags;
  const double *coefficients; // [lag][cause][effect], which is R's cbind(B_0, B_1, ...)
  const double *intercepts;   // or NULL for zeros
  const int32_t *order;       // or NULL if B_0 is zero
} lingam_model;

// In these functions, the arrays of `models` hold `count` models, one after another.

// Writes each model's errors for rows `lags` onward of its own column-major matrix in `x`.
bool lingam_errors(esp_context *context, const lingam_model *models, int64_t count, const double *x,
                   int64_t rows, double *errors);

// Writes effects[model][lag][cause][effect], the totals over all paths at lags 0 to `horizon`.
bool lingam_path_effects(esp_context *context, const lingam_model *models, int64_t count,
                         int32_t horizon, double *effects);

// Writes the total effects[cause][effect] of one model at one lag, by regressing each variable on
// the cause and its parents. It uses the rows of `x` that have all lagged values.
bool lingam_regression_effects(esp_context *context, const lingam_model *model, const double *x,
                               int32_t rows, int32_t lag, bool intercept, double *effects,
                               lingam_status *status);

// Runs one model forward, in place, from row `begin` to `end`. Those rows hold the errors, and at
// least `lags` rows before them hold the past.
void lingam_simulate(const lingam_model *model, double *x, int64_t rows, int64_t begin,
                     int64_t end);

#endif
