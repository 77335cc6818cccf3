// Batches with a table for each matrix of a source, in which every row has its full past.
#ifndef ESP_LINGAM_DATA_SERIES_H
#define ESP_LINGAM_DATA_SERIES_H

#include "lingam/data/batch.h"

bool lingam_series_open(esp_context *context, lingam_batch *batch, const lingam_source *series);

// The statistics and flaws alone, in memory that does not grow with the number of lags.
bool lingam_series_statistics(esp_context *context, lingam_batch *batch,
                              const lingam_source *series);

#endif
