// A checksum of the vectors in a list. Training trusts the codes that it is given, so those that
// come back from the user must prove to be unchanged. It differs between byte orders, as they do.
#include "base/random.h"
#include "base/threads.h"
#include "r/call.h"

enum { BYTES_PER_TASK = 1 << 18 };

typedef struct {
  const uint8_t *bytes;
  int64_t count;
  uint64_t *sums; // one for each task
} checksum_job;

static void add_words(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const checksum_job *job = data;
  const int64_t begin = task * BYTES_PER_TASK, end = esp_min(begin + BYTES_PER_TASK, job->count);
  uint64_t sum = 0, word = 0;
  int64_t at = begin;
  for (; at + 8 <= end; at += 8) {
    memcpy(&word, job->bytes + at, sizeof word);
    sum += esp_random(word, (uint64_t)at);
  }
  for (; at < end; at++) sum += esp_random(job->bytes[at], (uint64_t)at);
  job->sums[task] = sum;
}

static uint64_t add_vector(esp_context *context, uint64_t sum, SEXP vector) {
  const int32_t type = TYPEOF(vector);
  const int64_t width = type == REALSXP ? 8 : type == INTSXP || type == LGLSXP ? 4 : type == RAWSXP;
  const int64_t count = width * Rf_xlength(vector), tasks = esp_ceil_div(count, BYTES_PER_TASK);
  sum = esp_random(esp_random(sum, (uint64_t)type), (uint64_t)count);
  if (count == 0) return sum;
  checksum_job job = {DATAPTR_RO(vector), count, ESP_NEW(context, uint64_t, tasks)};
  if (!esp_parallel_polled(context, tasks, BYTES_PER_TASK / 4.0, add_words, &job)) return 0;
  for (int64_t task = 0; task < tasks; task++) sum += job.sums[task];
  return sum;
}

static SEXP gbt_checksum(esp_context *context, SEXP arguments) {
  SEXP vectors = esp_r_vector(arguments, "vectors", VECSXP, ESP_ANY_LENGTH);
  uint64_t sum = 0;
  for (int64_t k = 0; k < XLENGTH(vectors) && esp_ok(context); k++) {
    sum = add_vector(context, sum, VECTOR_ELT(vectors, k));
  }
  return Rf_ScalarReal(esp_uniform(sum));
}

ESP_R_ENTRY(gbt_checksum)
