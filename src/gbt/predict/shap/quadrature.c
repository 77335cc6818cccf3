#include "gbt/predict/shap/quadrature.h"

static const double PI = 3.141592653589793;

// Newton's method starts with two digits and doubles them.
enum { NEWTON_STEPS = 5, COSINE_TERMS = 14 };

// Up to pi. The last bit of libm's varies between platforms, and could carry through to the roots.
static double cosine(double x) {
  double sum = 1;
  for (int32_t k = COSINE_TERMS; k > 0; k--) sum = 1 - sum * x * x / (2.0 * k * (2 * k - 1));
  return sum;
}

static double legendre(int32_t degree, double x, double *gradient) {
  double value = x, lower = 1;
  for (int32_t k = 2; k <= degree; k++) {
    const double next = ((2 * k - 1) * x * value - (k - 1) * lower) / k;
    lower = value;
    value = next;
  }
  *gradient = degree * (lower - x * value) / ((1 - x) * (1 + x));
  return value;
}

void gbt_quadrature_rule(int32_t count, gbt_quadrature_point *points) {
  for (int32_t k = 0; k < count; k++) {
    double root = cosine(PI * (k + 0.75) / (count + 0.5)), gradient = 0;
    for (int32_t step = 0; step < NEWTON_STEPS; step++) {
      const double value = legendre(count, root, &gradient);
      root -= value / gradient;
    }
    legendre(count, root, &gradient);
    const double weight = 1 / ((1 - root) * (1 + root) * gradient * gradient);
    points[k] = (gbt_quadrature_point){(1 - root) / 2, (1 + root) / 2, weight};
  }
}
