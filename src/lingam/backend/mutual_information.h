// The kernel mutual information of two columns u and w (Bach and Jordan, 2002):
//
//   -1/2 log det(I - R_u R_w^2 R_u),  R = (K + c I)^-1 K,  K_ab = exp(-(u_a - u_b)^2 / 2 sigma^2).
//
// In one dimension K has a low numerical rank r, so a pivoted Cholesky factor K = G G' replaces
// O(n^3) work by O(n r^2). With S = G'G and A = (S + c I)^-1, R^2 = G (A S A) G', and the
// determinant becomes det(I - P_u W P_w W') of r by r matrices, where P = A S A and W = G_u'G_w.
// One block computes one pair. Its small matrices are row-major, with rows `rank` apart.
#ifndef ESP_LINGAM_BACKEND_MUTUAL_INFORMATION_H
#define ESP_LINGAM_BACKEND_MUTUAL_INFORMATION_H

#include "lingam/backend/backend.h"
#include "lingam/math/dot.h"

// Up to 1000 rows the factor is exact to rounding. sigma and c change there, as in Python's lingam.
enum { LINGAM_KERNEL_SMALL = 1000, LINGAM_KERNEL_RANK = 256 };

typedef struct {
  double width, ridge, tolerance; // sigma, c, and the largest entry of K - G G'
  int32_t rows, rank;             // `rank` is the most columns that G may have
} lingam_kernel;

typedef struct {
  double values[LINGAM_BLOCK];
  int32_t rows[LINGAM_BLOCK];
} lingam_pivots;

ESP_INLINE int64_t lingam_kernel_scratch_size(int64_t rows) {
  const int64_t rank = esp_min(rows, LINGAM_KERNEL_RANK);
  return (2 + 2 * rank) * rows + 5 * rank * rank;
}

LINGAM_BLOCK_INLINE int32_t lingam_argmax(const double *values, int32_t count,
                                          lingam_pivots *best) {
  LINGAM_BLOCK_SIMD(thread, LINGAM_BLOCK) best->values[thread] = -1, best->rows[thread] = 0;
  for (int32_t first = 0; first < count; first += LINGAM_BLOCK) {
    const int32_t threads = (int32_t)esp_min(LINGAM_BLOCK, count - first);
    LINGAM_BLOCK_SIMD(thread, threads) {
      const double value = values[first + thread], held = best->values[thread];
      const int32_t row = best->rows[thread];
      best->rows[thread] = value > held ? first + thread : row;
      best->values[thread] = value > held ? value : held;
    }
  }
  LINGAM_BLOCK_SYNC();
  int32_t top = 0;
  for (int32_t thread = 1; thread < LINGAM_BLOCK; thread++) {
    if (best->values[thread] > best->values[top]) top = thread;
  }
  return best->rows[top];
}

// Writes G by columns and returns their number, or -1 if `rank` of them are too few. `remainder` is
// the diagonal of K - G G'. That matrix is positive semidefinite, so the pivot bounds every entry.
LINGAM_BLOCK_INLINE int32_t lingam_kernel_factor(const lingam_kernel *kernel, const double *u,
                                                 double *remainder, double *g,
                                                 lingam_pivots *best) {
  const int32_t n = kernel->rows;
  const double rate = -0.5 / (kernel->width * kernel->width);
  LINGAM_BLOCK_SIMD(row, n) remainder[row] = 1;
  for (int32_t k = 0;; k++) {
    const int32_t pivot = lingam_argmax(remainder, n, best);
    const double largest = remainder[pivot], centre = u[pivot];
    LINGAM_BLOCK_SYNC();
    if (largest <= kernel->tolerance) return k;
    if (k == kernel->rank) return -1;
    double *column = g + (int64_t)k * n;
    LINGAM_BLOCK_SIMD(row, n) {
      // The floor keeps products of these entries clear of the slow subnormal numbers.
      const double exponent = rate * ((u[row] - centre) * (u[row] - centre));
      column[row] = esp_exp(exponent < -100 ? -100 : exponent);
    }
    for (const double *earlier = g; earlier < column; earlier += n) {
      const double weight = earlier[pivot];
      LINGAM_BLOCK_SIMD(row, n) column[row] -= weight * earlier[row];
    }
    const double scale = 1 / sqrt(largest);
    LINGAM_BLOCK_SIMD(row, n) {
      column[row] *= scale;
      remainder[row] -= column[row] * column[row];
    }
    LINGAM_BLOCK_FOR(row, n) if (row == pivot) remainder[row] = 0;
  }
}

// out = a b', for the `a_rows` rows of a and the `b_rows` rows of b, which lie `stride` apart.
LINGAM_BLOCK_INLINE void lingam_times_transpose(const double *a, int32_t a_rows, const double *b,
                                                int32_t b_rows, int32_t length, int64_t stride,
                                                double *out, int32_t rank) {
  LINGAM_BLOCK_FOR(entry, a_rows * b_rows) {
    const int32_t i = entry / b_rows, j = entry % b_rows;
    if (a == b && j > i) continue;
    out[i * rank + j] = lingam_dot(a + i * stride, b + j * stride, length);
    if (a == b) out[j * rank + i] = out[i * rank + j];
  }
  LINGAM_BLOCK_SYNC();
}

// Inverts a positive definite matrix in place, by Gauss-Jordan elimination.
LINGAM_BLOCK_INLINE void lingam_invert(double *a, int32_t size, int32_t rank) {
  for (int32_t k = 0; k < size; k++) {
    double *pivot_row = a + (int64_t)k * rank;
    const double pivot = pivot_row[k];
    LINGAM_BLOCK_SYNC();
    LINGAM_BLOCK_FOR(j, size) pivot_row[j] = (j == k ? 1 : pivot_row[j]) / pivot;
    LINGAM_BLOCK_SYNC();
    LINGAM_BLOCK_FOR(i, size) {
      if (i == k) continue;
      double *row = a + (int64_t)i * rank;
      const double multiple = row[k];
      row[k] = 0;
      for (int32_t j = 0; j < size; j++) row[j] -= multiple * pivot_row[j];
    }
    LINGAM_BLOCK_SYNC();
  }
}

// Writes P = A S A. `inverse` and `product` are scratch.
LINGAM_BLOCK_INLINE void lingam_kernel_weights(const lingam_kernel *kernel, const double *g,
                                               int32_t size, double *p, double *inverse,
                                               double *product) {
  const int32_t rank = kernel->rank;
  lingam_times_transpose(g, size, g, size, kernel->rows, kernel->rows, p, rank);
  LINGAM_BLOCK_FOR(i, size) {
    for (int32_t j = 0; j < size; j++) inverse[i * rank + j] = p[i * rank + j];
    inverse[i * rank + i] += kernel->ridge;
  }
  LINGAM_BLOCK_SYNC();
  lingam_invert(inverse, size, rank);
  lingam_times_transpose(inverse, size, p, size, size, rank, product, rank);
  lingam_times_transpose(product, size, inverse, size, size, rank, p, rank);
}

// log |det(I - a)|, by elimination with row pivoting. Overwrites a.
LINGAM_BLOCK_INLINE double lingam_log_determinant(double *a, int32_t size, int32_t rank) {
  LINGAM_BLOCK_FOR(i, size) a[i * rank + i] -= 1;
  double sum = 0;
  for (int32_t k = 0; k < size; k++) {
    LINGAM_BLOCK_SYNC();
    int32_t best = k;
    for (int32_t i = k + 1; i < size; i++) {
      if (fabs(a[i * rank + k]) > fabs(a[best * rank + k])) best = i;
    }
    const double pivot = a[best * rank + k];
    sum += esp_log(fabs(pivot));
    LINGAM_BLOCK_SYNC();
    LINGAM_BLOCK_FOR(j, size) {
      const double held = a[k * rank + j];
      a[k * rank + j] = a[best * rank + j];
      a[best * rank + j] = held;
    }
    LINGAM_BLOCK_SYNC();
    LINGAM_BLOCK_FOR(i, size) {
      if (i <= k) continue;
      const double multiple = a[i * rank + k] / pivot;
      for (int32_t j = k + 1; j < size; j++) a[i * rank + j] -= multiple * a[k * rank + j];
    }
  }
  LINGAM_BLOCK_SYNC();
  return sum;
}

// `scratch` holds lingam_dependence_doubles(). Returns NaN if a rank is too high.
LINGAM_BLOCK_INLINE double lingam_mutual_information(const double *columns,
                                                     const lingam_table *table,
                                                     const lingam_kernel_pair *task,
                                                     double *scratch, lingam_pivots *best) {
  const int32_t n = table->rows, rank = (int32_t)esp_min(n, LINGAM_KERNEL_RANK);
  const bool small = n <= LINGAM_KERNEL_SMALL;
  const lingam_kernel kernel = {small ? 1 : 0.5, n * (small ? 0.01 : 0.001), small ? 1e-14 : 1e-8,
                                n, rank};
  const int64_t tall = (int64_t)n * rank, square = (int64_t)rank * rank;
  double *values = scratch, *remainder = values + n, *g_u = remainder + n, *g_w = g_u + tall;
  double *p_u = g_w + tall, *p_w = p_u + square, *w = p_w + square;
  double *first = w + square, *second = first + square;

  const double *x = columns + lingam_column_start(table, task->pair.x);
  const double *y = columns + lingam_column_start(table, task->pair.y);
  const double rho = task->pair.rho, scale = task->pair.scale, y_scale = task->y_scale;
  LINGAM_BLOCK_SIMD(row, n) values[row] = y[row] * y_scale;
  const int32_t r_u = lingam_kernel_factor(&kernel, values, remainder, g_u, best);
  LINGAM_BLOCK_SIMD(row, n) values[row] = lingam_residual(x[row], y[row], rho, scale);
  const int32_t r_w = lingam_kernel_factor(&kernel, values, remainder, g_w, best);
  if (r_u < 0 || r_w < 0) return (double)NAN;

  lingam_kernel_weights(&kernel, g_u, r_u, p_u, first, second);
  lingam_kernel_weights(&kernel, g_w, r_w, p_w, first, second);
  lingam_times_transpose(g_u, r_u, g_w, r_w, n, n, w, rank);
  lingam_times_transpose(w, r_u, p_w, r_w, r_w, rank, first, rank);
  lingam_times_transpose(first, r_u, w, r_u, r_w, rank, second, rank);
  lingam_times_transpose(p_u, r_u, second, r_u, r_u, rank, first, rank);
  return -0.5 * lingam_log_determinant(first, r_u, rank);
}

#endif
