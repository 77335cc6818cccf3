// Entry points that make plain vectors of numbers.
#include <float.h>

#include "base/random.h"
#include "gbt/data/predictors.h"
#include "r/call.h"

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
  gbt_column column = {0};
  double *converted = NULL;
  if (Rf_isReal(values)) {
    column.reals = REAL_RO(SET_VECTOR_ELT(result, 0, values));
  } else {
    column.integers = Rf_isLogical(values) ? LOGICAL_RO(values) : INTEGER_RO(values);
    converted = REAL(esp_r_add(result, 0, REALSXP, count));
  }
  bool in_range = true;
  for (int64_t i = 0; i < count && (column.reals || column.integers); i++) {
    const double value = gbt_stored_value(&column, i);
    if (converted) converted[i] = value;
    in_range &= (value >= lowest) & (value <= highest);
  }
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(in_range));
  UNPROTECT(1);
  return result;
}

// Uniform numbers that depend on the seed alone, apart from all that the trees draw.
static SEXP gbt_uniforms(esp_context *context, SEXP arguments) {
  (void)context;
  const uint64_t key = esp_mix(~(uint64_t)(uint32_t)esp_r_int(arguments, "seed"));
  SEXP draws = Rf_allocVector(REALSXP, esp_r_int(arguments, "count"));
  for (int64_t i = 0; i < XLENGTH(draws); i++) {
    REAL(draws)[i] = esp_uniform(esp_random(key, (uint64_t)i));
  }
  return draws;
}

ESP_R_ENTRY(gbt_numbers)
ESP_R_ENTRY(gbt_uniforms)
