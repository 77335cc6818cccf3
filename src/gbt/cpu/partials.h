// Sharing a large node's rows between threads. Each thread that joins in sums blocks of the rows
// into a partial histogram of its own, and those are then added up.
#ifndef ESP_GBT_CPU_PARTIALS_H
#define ESP_GBT_CPU_PARTIALS_H

#include "gbt/cpu/bins.h"
#include "gbt/steps.h"

typedef struct gbt_partial {
  gbt_histogram histogram;
  const struct gbt_partial *next; // of the same sum
} gbt_partial;

// One group's histogram of a shared node. What threads write has a cache line to itself.
typedef struct {
  gbt_range range;
  const gbt_group *group;
  gbt_histogram total; // the first thread's partial, until the others are added to it
  _Alignas(64) int64_t taken_rows;
  int32_t threads;
  const gbt_partial *others;
} gbt_shared_sum;

typedef struct {
  gbt_shared_sum *sums; // of the current step
  int32_t count, most;
  gbt_partial *others; // so many for each thread, whose cache then holds them
} gbt_partials;

gbt_partials gbt_new_partials(esp_context *context, const gbt_groups *groups, bool counts_rows);

#endif
