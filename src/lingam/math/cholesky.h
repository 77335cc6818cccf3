// Least squares from a correlation matrix, by a Cholesky factor that grows and shrinks one variable
// at a time. R's BLAS is not used, because its rounding differs between machines.
#ifndef ESP_LINGAM_MATH_CHOLESKY_H
#define ESP_LINGAM_MATH_CHOLESKY_H

#include "base/context.h"
#include "lingam/math/dot.h"

// A variable is collinear with others when they leave less than this share of its variance. A
// correlation matrix in double then still holds four digits of that share.
#define LINGAM_COLLINEAR_TOLERANCE 1e-12

// A large factor is built this many rows at a time, with a poll between them.
enum { LINGAM_FACTOR_ROWS = 16 };

// The factor of the `size` variables in `members`. Row k has k + 1 entries and follows row k - 1.
typedef struct {
  double *entries;
  int32_t *members;
  int32_t size;
} lingam_factor;

// `count` empty factors with room for `capacity` variables each.
lingam_factor *lingam_factors_new(esp_context *context, int64_t count, int32_t capacity);

static inline double *lingam_factor_row(const lingam_factor *factor, int32_t row) {
  return factor->entries + (int64_t)row * (row + 1) / 2;
}

// Appends a variable, given its row of the matrix. Returns its residual variance on the others.
double lingam_factor_append(lingam_factor *factor, int32_t variable, const double *correlations);
void lingam_factor_remove(lingam_factor *factor, int32_t position);

// Makes `to` the factor of the first `size` members of `from`.
void lingam_factor_copy(lingam_factor *to, const lingam_factor *from, int32_t size);

// Solve L x = b and L' x = b in place, with the first `size` rows of the factor.
void lingam_solve_lower(const lingam_factor *factor, int32_t size, double *b);
void lingam_solve_upper(const lingam_factor *factor, int32_t size, double *b);

// The slopes of the member at `position` on those before it. Returns the residual variance.
double lingam_factor_slopes(const lingam_factor *factor, int32_t position, double *slopes);

// y += a x
static inline void lingam_add_multiple(double *restrict y, double a, const double *restrict x,
                                       int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) y[i] += a * x[i];
}

#endif
