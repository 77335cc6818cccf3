// DirectLiNGAM, for one data set or for its bootstrap replicates.
#ifndef ESP_LINGAM_DIRECT_H
#define ESP_LINGAM_DIRECT_H

#include "lingam/fit.h"

typedef struct {
  lingam_source source;
  const int32_t *group_rows;
  int32_t groups;
} lingam_data;

// `scores` is as for lingam_order(). With `ordered`, the fit's order is given and not sought.
bool lingam_direct_fit(esp_context *context, const lingam_data *data, const lingam_method *method,
                       bool ordered, lingam_fits fit, double *scores);

bool lingam_direct_bootstrap(esp_context *context, const lingam_data *data,
                             const lingam_method *method, lingam_replicates wanted,
                             lingam_fits fits);

#endif
