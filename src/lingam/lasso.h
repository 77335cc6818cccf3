// Chooses regressors by the adaptive lasso (Zou, 2006) and BIC, from correlations alone.
#ifndef ESP_LINGAM_LASSO_H
#define ESP_LINGAM_LASSO_H

#include "lingam/linear.h"

// The outcome is variable `outcome` of the matrix, and the regressors are those before it.
typedef struct {
  const double *correlations;
  int32_t columns, outcome;
  int32_t rows;
  int32_t regressors;   // those allowed
  const double *slopes; // by least squares on them, and 0 for the others
  double variance;      // what they leave
} lingam_regression;

enum { LINGAM_LASSO_VECTORS = 5 };

// Sets kept[j] for each j before the outcome. `scratch` holds LINGAM_LASSO_VECTORS * columns.
// Returns false if the path does not end.
bool lingam_lasso(const lingam_regression *regression, lingam_factor *factor, double *scratch,
                  bool *kept);

#endif
