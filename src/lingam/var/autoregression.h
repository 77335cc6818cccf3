// Vector autoregression by least squares. The fit and the choice of its order both work from one
// correlation matrix, that of the series beside its lagged copies.
#ifndef ESP_LINGAM_VAR_AUTOREGRESSION_H
#define ESP_LINGAM_VAR_AUTOREGRESSION_H

#include "lingam/data/batch.h"
#include "lingam/fit.h"
#include "lingam/model.h"

// R's argument follows this order.
typedef enum { LINGAM_AIC, LINGAM_BIC, LINGAM_HQIC, LINGAM_FPE } lingam_criterion;

// Fits the autoregressions into `reduced`, and returns their residuals as a source with no lags.
lingam_source lingam_autoregress(esp_context *context, const lingam_source *series,
                                 const lingam_batch *design, lingam_fits reduced);

// Writes log det(residual covariance) + penalty for 0 to series->lags lags, all on the rows that
// the last can use. For FPE, that is the logarithm of the final prediction error.
bool lingam_var_criteria(esp_context *context, const lingam_source *series, bool intercept,
                         lingam_criterion criterion, double *values, lingam_status *status);

#endif
