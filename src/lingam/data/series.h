// Batches of time series. Each matrix of the source gives one table, without its first `lags` rows.
#ifndef ESP_LINGAM_DATA_SERIES_H
#define ESP_LINGAM_DATA_SERIES_H

#include "lingam/data/batch.h"

bool lingam_series_open(esp_context *context, lingam_batch *batch, const lingam_source *series);

// The statistics and statuses alone, in memory that does not grow with the number of lags.
bool lingam_series_statistics(esp_context *context, lingam_batch *batch,
                              const lingam_source *series);

#endif
