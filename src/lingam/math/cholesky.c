#include "lingam/math/cholesky.h"

#include <math.h>

lingam_factor *lingam_factors_new(esp_context *context, int64_t count, int32_t capacity) {
  lingam_factor *factors = ESP_NEW(context, lingam_factor, count);
  for (int64_t k = 0; k < count && esp_ok(context); k++) {
    factors[k].entries = ESP_NEW(context, double, ((int64_t)capacity * (capacity + 1) / 2));
    factors[k].members = ESP_NEW(context, int32_t, capacity);
  }
  return esp_ok(context) ? factors : NULL;
}

void lingam_factor_copy(lingam_factor *to, const lingam_factor *from, int32_t size) {
  memcpy(to->entries, from->entries, (size_t)size * (size + 1) / 2 * sizeof *to->entries);
  memcpy(to->members, from->members, (size_t)size * sizeof *to->members);
  to->size = size;
}

void lingam_solve_lower(const lingam_factor *factor, int32_t size, double *b) {
  for (int32_t k = 0; k < size; k++) {
    const double *row = lingam_factor_row(factor, k);
    b[k] = (b[k] - lingam_dot(row, b, k)) / row[k];
  }
}

void lingam_solve_upper(const lingam_factor *factor, int32_t size, double *b) {
  for (int32_t k = size - 1; k >= 0; k--) {
    const double *row = lingam_factor_row(factor, k);
    b[k] /= row[k];
    lingam_add_multiple(b, -b[k], row, k);
  }
}

double lingam_factor_append(lingam_factor *factor, int32_t variable, const double *correlations) {
  const int32_t size = factor->size++;
  double *row = lingam_factor_row(factor, size);
  for (int32_t k = 0; k < size; k++) row[k] = correlations[factor->members[k]];
  lingam_solve_lower(factor, size, row);
  const double variance = correlations[variable] - lingam_dot(row, row, size);
  row[size] = sqrt(variance);
  factor->members[size] = variable;
  return variance;
}

// Without the removed row, each later one reaches one column past the diagonal. Givens rotations
// of neighbouring columns fold that entry back in.
void lingam_factor_remove(lingam_factor *factor, int32_t position) {
  for (int32_t k = position; k + 1 < factor->size; k++) {
    double *next = lingam_factor_row(factor, k + 1);
    const double length = sqrt(next[k] * next[k] + next[k + 1] * next[k + 1]);
    const double cosine = next[k] / length, sine = next[k + 1] / length;
    for (int32_t later = k + 1; later < factor->size; later++) {
      double *row = lingam_factor_row(factor, later);
      const double left = row[k], right = row[k + 1];
      row[k] = cosine * left + sine * right;
      row[k + 1] = cosine * right - sine * left;
    }
    memcpy(lingam_factor_row(factor, k), next, (size_t)(k + 1) * sizeof *next);
    factor->members[k] = factor->members[k + 1];
  }
  factor->size--;
}

double lingam_factor_slopes(const lingam_factor *factor, int32_t position, double *slopes) {
  const double *row = lingam_factor_row(factor, position);
  memcpy(slopes, row, (size_t)position * sizeof *row);
  lingam_solve_upper(factor, position, slopes);
  return row[position] * row[position];
}
