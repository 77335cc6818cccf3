// The entry point that divides weights between training and a held-out fraction.
#include "base/threads.h"
#include "gbt/data/held_out.h"
#include "r/call.h"

enum { ROWS_PER_TASK = 1 << 16 };

typedef struct {
  int64_t count;
  const bool *held;
  double *train, *eval;
} split_job;

static void split_rows(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const split_job job = *(const split_job *)data;
  const int64_t end = esp_min((task + 1) * ROWS_PER_TASK, job.count);
  for (int64_t row = task * ROWS_PER_TASK; row < end; row++) {
    job.train[row] = 1 - job.held[row];
    job.eval[row] = job.held[row];
  }
}

// From list(strata, count, fraction, seed): weights of 0 or 1, and how many rows are left to train.
static SEXP gbt_hold_out(esp_context *context, SEXP arguments) {
  const int32_t count = esp_r_int(arguments, "count");
  gbt_strata strata = {NULL, NULL};
  if (Rf_isLogical(esp_r_field(arguments, "strata"))) {
    strata.flags = LOGICAL_RO(esp_r_vector(arguments, "strata", LGLSXP, count));
  } else {
    strata.classes = esp_r_optional_doubles(arguments, "strata", count);
  }
  const bool *held = gbt_draw_held_out(context, strata, count, esp_r_double(arguments, "fraction"),
                                       esp_r_int(arguments, "seed"));
  if (!held) return R_NilValue;
  const char *names[] = {"train", "eval", "nobs", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  double *train = REAL(esp_r_add(result, 0, REALSXP, count));
  split_job job = {count, held, train, REAL(esp_r_add(result, 1, REALSXP, count))};
  esp_touch_pages(context, job.train, count * (int64_t)sizeof(double));
  esp_touch_pages(context, job.eval, count * (int64_t)sizeof(double));
  esp_parallel_rows(context, count, ROWS_PER_TASK, 2, split_rows, &job);
  int32_t kept = count;
#pragma omp simd reduction(+ : kept)
  for (int32_t row = 0; row < count; row++) kept -= held[row];
  SET_VECTOR_ELT(result, 2, Rf_ScalarInteger(kept));
  UNPROTECT(1);
  return result;
}

ESP_R_ENTRY(gbt_hold_out)
