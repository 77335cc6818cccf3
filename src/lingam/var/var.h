// VAR-LiNGAM (Hyvarinen et al., 2010): DirectLiNGAM on the residuals of a vector autoregression.
#ifndef ESP_LINGAM_VAR_VAR_H
#define ESP_LINGAM_VAR_VAR_H

#include "lingam/var/autoregression.h"

typedef struct {
  lingam_method method;
  bool intercept, prune;
} lingam_var_method;

// Fits each matrix of the source. `reduced` receives the least-squares autoregressions, as models
// whose B_0 is zero; its orders and flaws are left alone.
bool lingam_var_fit(esp_context *context, const lingam_source *series,
                    const lingam_var_method *method, lingam_progress progress, lingam_fits fits,
                    lingam_fits reduced, double *scores);

// Refits series that the fitted autoregression makes from its own resampled residuals.
bool lingam_var_bootstrap(esp_context *context, const lingam_source *series,
                          const lingam_var_method *method, lingam_replicates wanted,
                          lingam_fits fits);

#endif
