#include "gbt/cpu/table.h"

#include "base/threads.h"

enum { ROWS_PER_TASK = 1024, LEAST_GROUP_BYTES = 8 };
enum { FEW_ROWS_PER_THREAD = 1 << 12, AMPLE_ROWS_PER_THREAD = 1 << 16 };

// Rows of a power of two bytes never straddle cache lines.
static int32_t padded(int32_t bytes) {
  int32_t size = 1;
  while (size < bytes) size *= 2;
  return size <= bytes + bytes / 2 + 1 ? size : bytes + bytes % 2;
}

static void add_group(esp_context *context, gbt_groups *all, int32_t first, int32_t count) {
  const gbt_layout *layout = &all->table->layout;
  const gbt_codes *data = &all->table->codes;
  gbt_group group = {.features = layout->order + first, .count = count};
  const gbt_feature *head = &layout->features[group.features[0]];
  group.first_bin = head->first_bin;
  // From the last feature, so that the wide codes come first and are aligned.
  for (int32_t k = count - 1; k >= 0; k--) {
    const gbt_feature *feature = &layout->features[group.features[k]];
    if (feature->width > 0) group.offsets[k] = (uint8_t)group.row_bytes;
    group.row_bytes += feature->width;
    group.bins += feature->bins;
  }
  if (group.row_bytes > 0) {
    all->most_dense_bins = (int32_t)esp_max(all->most_dense_bins, group.bins);
    group.row_bytes = padded(group.row_bytes);
    // The gather reads a whole GBT_GROUP_BYTES from the last row too.
    group.codes = count == 1
                      ? data->dense + head->column * data->stride
                      : ESP_NEW(context, uint8_t, data->rows * group.row_bytes + GBT_GROUP_BYTES);
  }
  all->groups[all->count++] = group;
}

int32_t gbt_trees_together(const gbt_table *table, int32_t trees_per_round, int32_t threads) {
  const int64_t trees = (int64_t)AMPLE_ROWS_PER_THREAD * threads / esp_max(1, table->codes.rows);
  return (int32_t)esp_max(1, esp_min(esp_max(trees, threads / 2), trees_per_round));
}

// Threads share a node by groups or by rows. Each further group gathers the rows again, but sharing
// by rows needs whole histograms merged, which costs more where a thread has few rows.
static int32_t group_bytes(const gbt_table *table, int32_t trees_per_round, int32_t threads) {
  int32_t bytes = GBT_GROUP_BYTES;
  if (table->codes.rows > (int64_t)FEW_ROWS_PER_THREAD * threads) return bytes;
  const int32_t trees = gbt_trees_together(table, trees_per_round, threads);
  while (bytes > LEAST_GROUP_BYTES &&
         2 * esp_ceil_div(table->layout.row_bytes, bytes) * trees < threads) {
    bytes /= 2;
  }
  return bytes;
}

static void add_dense_groups(esp_context *context, gbt_groups *all, int32_t most_bytes) {
  const gbt_layout *layout = &all->table->layout;
  const int32_t dense = layout->narrow + layout->wide;
  for (int32_t first = 0, next = 0; first < dense; first = next) {
    for (int32_t bytes = 0, bins = 0; next < dense; next++) {
      bytes += layout->features[layout->order[next]].width;
      bins += layout->features[layout->order[next]].bins;
      if (next > first && (bytes > most_bytes || bins > GBT_GROUP_BINS)) break;
    }
    add_group(context, all, first, next - first);
  }
}

// Every sparse group reads all of a node's rows, so there are only enough to occupy the threads.
static void add_sparse_groups(esp_context *context, gbt_groups *all, int32_t threads) {
  const gbt_layout *layout = &all->table->layout;
  int32_t first = layout->narrow + layout->wide;
  if (layout->sparse == 0) return;
  const int32_t first_bin = layout->features[layout->order[first]].first_bin;
  const int64_t share = esp_ceil_div(layout->bins - first_bin, threads);
  for (int32_t next = first, bins = 0; next < layout->count;) {
    bins += layout->features[layout->order[next++]].bins;
    if (bins >= share || next == layout->count) {
      add_group(context, all, first, next - first);
      first = next;
      bins = 0;
    }
  }
}

static void transpose(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_groups *all = data;
  const gbt_codes *binned = &all->table->codes;
  const int64_t begin = task * ROWS_PER_TASK, end = esp_min(begin + ROWS_PER_TASK, binned->rows);
  for (const gbt_group *group = all->groups; group < all->groups + all->count; group++) {
    const int64_t bytes = group->row_bytes;
    for (int32_t k = 0; bytes > 0 && group->count > 1 && k < group->count; k++) {
      const gbt_feature *feature = &binned->features[group->features[k]];
      const uint8_t *from = binned->dense + feature->column * binned->stride;
      uint8_t *to = group->codes + group->offsets[k];
      if (feature->width == 1) {
        for (int64_t row = begin; row < end; row++) to[row * bytes] = from[row];
      } else {
        for (int64_t row = begin; row < end; row++) memcpy(to + row * bytes, from + 2 * row, 2);
      }
    }
  }
}

bool gbt_make_groups(esp_context *context, const gbt_table *table, int32_t trees_per_round,
                     int32_t threads, gbt_groups *groups) {
  const gbt_layout *layout = &table->layout;
  const int32_t bytes = group_bytes(table, trees_per_round, threads);
  const int64_t most = esp_ceil_div(layout->narrow, bytes) + layout->wide + threads;
  *groups = (gbt_groups){.table = table, .groups = ESP_NEW(context, gbt_group, most)};
  if (!groups->groups) return false;
  add_dense_groups(context, groups, bytes);
  add_sparse_groups(context, groups, threads);
  return esp_parallel_polled(context, esp_ceil_div(table->codes.rows, ROWS_PER_TASK),
                             (double)ROWS_PER_TASK * layout->row_bytes, transpose, groups);
}
