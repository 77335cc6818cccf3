// VAR-LiNGAM (Hyvarinen et al., 2010) fits x_t = c + B_0 x_t + sum_l B_l x_(t-l) + e_t. Its reduced
// form is the autoregression x_t = c' + sum_l M_l x_(t-l) + u_t, whose residuals follow the LiNGAM
// u = B_0 u + e. DirectLiNGAM on them gives the order and B_0, and B_l = (I - B_0) M_l. Pruning
// instead regresses each variable on its predecessors and all lagged values, to get every B.
#ifndef ESP_LINGAM_VAR_VAR_H
#define ESP_LINGAM_VAR_VAR_H

#include "lingam/var/autoregression.h"

typedef struct {
  lingam_method method;
  bool intercept, prune;
} lingam_var_method;

// Fits each matrix of the source. `reduced` receives the least-squares autoregressions, as models
// whose B_0 is zero; its orders and statuses are left alone.
bool lingam_var_fit(esp_context *context, const lingam_source *series,
                    const lingam_var_method *method, lingam_progress progress, lingam_fits fits,
                    lingam_fits reduced, double *scores);

// The residual bootstrap, since resampling rows would break the time order. A replicate draws rows
// of u, runs the fitted M_l forward on them, and refits everything but the number of lags.
bool lingam_var_bootstrap(esp_context *context, const lingam_source *series,
                          const lingam_var_method *method, lingam_replicates wanted,
                          lingam_fits fits);

#endif
