// DirectLiNGAM, for one data set or for its bootstrap replicates.
#ifndef ESP_LINGAM_DIRECT_H
#define ESP_LINGAM_DIRECT_H

#include "lingam/order/order.h"

// Zeroed room for some fits, each of which has `groups` tables.
typedef struct {
  int32_t *orders;         // [fit][position]
  double *coefficients;    // [table][lag][cause][effect]
  double *intercepts;      // [table][variable]
  lingam_status *statuses; // [table]
} lingam_fits;

// The same room, from table `table` and fit `fit` on.
static inline lingam_fits lingam_fits_from(lingam_fits fits, int64_t fit, int64_t table, int64_t p,
                                           int64_t lags) {
  return (lingam_fits){fits.orders + fit * p, fits.coefficients + table * (lags + 1) * p * p,
                       fits.intercepts + table * p, fits.statuses + table};
}

typedef struct {
  lingam_source source;
  const int32_t *group_rows;
  int32_t groups;
} lingam_data;

// `scores` is as for lingam_order(). With `ordered`, the fit's order is given and not sought.
bool lingam_direct_fit(esp_context *context, const lingam_data *data, const lingam_method *method,
                       bool ordered, lingam_fits fit, double *scores);

// The `times` replicates that follow the first `skipped`.
typedef struct {
  int32_t seed, skipped, times;
} lingam_replicates;

bool lingam_direct_bootstrap(esp_context *context, const lingam_data *data,
                             const lingam_method *method, lingam_replicates wanted,
                             lingam_fits fits);

// The key under which a replicate draws the rows of a group.
static inline uint64_t lingam_replicate_key(int32_t seed, int64_t replicate, int32_t group) {
  return esp_random(esp_random(esp_mix((uint32_t)seed), (uint64_t)replicate), (uint64_t)group);
}

#endif
