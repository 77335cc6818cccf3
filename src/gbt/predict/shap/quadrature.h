// Gauss-Legendre rules on (0, 1). One of n points integrates polynomials below degree 2n
// exactly.
#ifndef ESP_GBT_PREDICT_SHAP_QUADRATURE_H
#define ESP_GBT_PREDICT_SHAP_QUADRATURE_H

#include "base/portable.h"

typedef struct {
  double at, rest, weight; // `rest` is 1 - `at`
} gbt_quadrature_point;

void gbt_quadrature_rule(int32_t count, gbt_quadrature_point *points);

#endif
