// Batches of time series. Each matrix of the source gives one table, without its first `lags` rows.
#ifndef ESP_LINGAM_DATA_SERIES_H
#define ESP_LINGAM_DATA_SERIES_H

#include "lingam/data/batch.h"

bool lingam_series_open(esp_context *context, lingam_batch *batch, const lingam_source *series);

// The statistics and statuses alone, in memory that does not grow with the number of lags.
bool lingam_series_statistics(esp_context *context, lingam_batch *batch,
                              const lingam_source *series);

// Whether all of a table's means are less than `negligible` deviations from zero.
bool lingam_has_zero_means(const lingam_batch *batch, int64_t table, double negligible);

// Makes `about_zero` a copy of the batch with the statistics of columns that are not centred, and
// are scaled by their root mean square. The two share their statuses. A table that has zero means
// keeps its deviations and correlations.
bool lingam_uncentre(const lingam_batch *batch, double negligible, lingam_batch *about_zero);

// The statistics of the series and its lagged copies. `design` is `centred` if there is an
// intercept, and otherwise has the moments about zero.
bool lingam_design_open(esp_context *context, const lingam_source *series, bool intercept,
                        lingam_batch *centred, lingam_batch *design);

#endif
