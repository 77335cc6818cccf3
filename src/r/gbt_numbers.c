// Entry points that make or check plain vectors of numbers.
#include <float.h>

#include "gbt/data/held_out.h"
#include "gbt/data/predictors.h"
#include "gbt/data/weights.h"
#include "r/call.h"

static bool reals_in_range(const double *values, int64_t count, double lowest, double highest) {
  int64_t outside = 0;
#pragma omp simd reduction(| : outside)
  for (int64_t i = 0; i < count; i++) outside |= !((values[i] >= lowest) & (values[i] <= highest));
  return !outside;
}

// A missing value is the least integer.
static bool convert_in_range(const int32_t *values, int64_t count, double lowest, double highest,
                             double *converted) {
  int32_t least = INT32_MAX, greatest = INT32_MIN;
#pragma omp simd reduction(min : least) reduction(max : greatest)
  for (int64_t i = 0; i < count; i++) {
    converted[i] = values[i];
    least = values[i] < least ? values[i] : least;
    greatest = values[i] > greatest ? values[i] : greatest;
  }
  for (int64_t i = 0; least == GBT_MISSING_INTEGER && i < count; i++) {
    if (values[i] == GBT_MISSING_INTEGER) converted[i] = NAN;
  }
  return count == 0 || (least != GBT_MISSING_INTEGER && least >= lowest && greatest <= highest);
}

// Doubles, integers or logicals as doubles, checked in the same pass. R's own functions take
// several times longer, which shows beside a fit on the GPU.
static SEXP gbt_numbers(esp_context *context, SEXP arguments) {
  (void)context;
  SEXP values = esp_r_field(arguments, "values");
  const int64_t count = Rf_xlength(values);
  const double lowest = fmax(esp_r_double(arguments, "min"), -DBL_MAX);
  const double highest = fmin(esp_r_double(arguments, "max"), DBL_MAX);
  const char *names[] = {"values", "in_range", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  const bool in_range =
      Rf_isReal(values)
          ? reals_in_range(REAL_RO(SET_VECTOR_ELT(result, 0, values)), count, lowest, highest)
          : convert_in_range(Rf_isLogical(values) ? LOGICAL_RO(values) : INTEGER_RO(values), count,
                             lowest, highest, REAL(esp_r_add(result, 0, REALSXP, count)));
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(in_range));
  UNPROTECT(1);
  return result;
}

static SEXP gbt_all_whole(esp_context *context, SEXP arguments) {
  (void)context;
  SEXP given = esp_r_vector(arguments, "values", REALSXP, ESP_ANY_LENGTH);
  const double *values = REAL_RO(given);
  const int64_t count = XLENGTH(given);
  int64_t i = 0;
  while (i < count && values[i] == trunc(values[i])) i++;
  return Rf_ScalarLogical(i == count);
}

// The least and the greatest of the positive `weights`, or NULL if there are none.
static SEXP gbt_weight_range(esp_context *context, SEXP arguments) {
  (void)context;
  SEXP given = esp_r_vector(arguments, "weights", REALSXP, ESP_ANY_LENGTH);
  const gbt_weight_summary summary = gbt_summarise_weights(REAL_RO(given), XLENGTH(given));
  const double range[] = {summary.least, summary.greatest};
  return summary.greatest > 0 ? esp_r_copy(REALSXP, range, 2) : R_NilValue;
}

// The bounds on the `times` of a Surv object, which may be censored on the `left`. Tells whether
// any is an event, and whether all are finite and not negative.
static SEXP gbt_time_bounds(esp_context *context, SEXP arguments) {
  (void)context;
  SEXP given = esp_r_vector(arguments, "times", REALSXP, ESP_ANY_LENGTH);
  const int64_t rows = Rf_nrows(given), columns = Rf_ncols(given);
  const double *times = REAL_RO(given), *status = times + (columns - 1) * rows;
  const double *ends = columns > 1 ? times + rows : times;
  const bool left = esp_r_flag(arguments, "left");
  const char *names[] = {"bounds", "has_event", "in_range", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  double *bounds = REAL(SET_VECTOR_ELT(result, 0, Rf_allocMatrix(REALSXP, (int32_t)rows, 2)));
  esp_prefer_huge_pages(bounds, 2 * rows * (int64_t)sizeof *bounds);
  bool has_event = false, in_range = true;
  for (int64_t row = 0; row < rows; row++) {
    // A table, since a branch on the status could not be predicted.
    const double uppers[] = {status[row] == 3 ? ends[row] : times[row], INFINITY};
    bounds[row] = status[row] == (left ? 0 : 2) ? 0 : times[row];
    bounds[rows + row] = uppers[!left & (status[row] == 0)];
    has_event |= status[row] != 0;
    in_range &= (times[row] >= 0) & (times[row] <= DBL_MAX);
  }
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(has_event));
  SET_VECTOR_ELT(result, 2, Rf_ScalarLogical(in_range));
  UNPROTECT(1);
  return result;
}

// Numbers the runs of equal `values` from 1. NULL unless the values ascend.
static SEXP gbt_number_runs(esp_context *context, SEXP arguments) {
  (void)context;
  SEXP values = esp_r_field(arguments, "values");
  if (TYPEOF(values) != REALSXP && TYPEOF(values) != INTSXP) return R_NilValue;
  const int64_t count = XLENGTH(values);
  const gbt_column column = {.reals = Rf_isReal(values) ? REAL_RO(values) : NULL,
                             .integers = Rf_isReal(values) ? NULL : INTEGER_RO(values)};
  SEXP result = Rf_allocVector(INTSXP, count);
  int32_t *numbers = INTEGER(result), number = 0;
  double last = -INFINITY;
  for (int64_t i = 0; i < count && (column.reals || column.integers); i++) {
    const double value = gbt_stored_value(&column, i);
    if (!(value >= last)) return R_NilValue;
    number += i == 0 || value > last;
    numbers[i] = number;
    last = value;
  }
  return result;
}

static SEXP gbt_uniforms(esp_context *context, SEXP arguments) {
  (void)context;
  const int32_t seed = esp_r_int(arguments, "seed"), count = esp_r_int(arguments, "count");
  SEXP draws = Rf_allocVector(REALSXP, count);
  double *values = REAL(draws);
  for (int64_t i = 0; i < count; i++) values[i] = gbt_seeded_uniform(seed, i);
  return draws;
}

ESP_R_ENTRY(gbt_numbers)
ESP_R_ENTRY(gbt_all_whole)
ESP_R_ENTRY(gbt_weight_range)
ESP_R_ENTRY(gbt_time_bounds)
ESP_R_ENTRY(gbt_number_runs)
ESP_R_ENTRY(gbt_uniforms)
