// Arithmetic on whole histograms of a group.
#ifndef ESP_GBT_CPU_BINS_H
#define ESP_GBT_CPU_BINS_H

#include "base/simd.h"
#include "gbt/cpu/table.h"
#include "gbt/tree/grow.h"

// A pair as one vector, so that adding it is one instruction.
typedef int64_t gbt_packed_pair __attribute__((vector_size(16), may_alias));

// NULL pointers on failure.
gbt_histogram gbt_new_histogram(esp_context *context, int64_t bins, bool counts_rows);

typedef enum { GBT_CLEAR, GBT_COPY, GBT_ADD, GBT_SUBTRACT } gbt_bin_operation;

// `to` becomes zero, `b`, `a + b` or `a - b`, in the features that the tree uses. It may be `a`.
void gbt_combine_bins(esp_simd simd, const gbt_growth *growth, const gbt_group *group,
                      int32_t output, gbt_bin_operation how, gbt_histogram to, gbt_histogram a,
                      gbt_histogram b);

void gbt_add_bins(esp_simd simd, gbt_histogram to, gbt_histogram other, int32_t bins);
void gbt_copy_bins(gbt_histogram to, gbt_histogram from, int32_t bins);

#endif
