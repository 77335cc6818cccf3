// Reading the causal-discovery arguments that R has checked, and laying out the results.
#ifndef ESP_R_LINGAM_VALUES_H
#define ESP_R_LINGAM_VALUES_H

#include "lingam/fit.h"
#include "lingam/model.h"
#include "r/values.h"

// From the matrix `x` and the count `lags`.
lingam_source esp_r_lingam_source(SEXP arguments);

// From `prior`, `soft_prior`, `measure` and `edges`.
lingam_method esp_r_lingam_method(SEXP arguments, int32_t p);

// From `p`, `lags`, `coefficients` and the optional `intercepts` and `order`, which counts from 0.
// These arrays may hold `count` models, of which this is the first.
lingam_model esp_r_lingam_model(SEXP arguments, int64_t count);

// Makes element `index` of `list` a zeroed list of `orders`, `coefficients`, `intercepts` and
// `statuses`, and returns its memory.
lingam_fits esp_r_lingam_fits(SEXP list, int64_t index, int64_t fits, int64_t groups, int64_t p,
                              int64_t lags);

// Allocates element `index` of `list`, filled with `value`.
double *esp_r_lingam_doubles(SEXP list, int64_t index, int64_t count, double value);
lingam_status *esp_r_lingam_statuses(SEXP list, int64_t index, int64_t count);

// An R error unless `holds`. It guards the core against a fit that was edited by hand.
void esp_r_lingam_require(bool holds, const char *field);

#endif
