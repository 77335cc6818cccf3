// Adding rows to a group's bins, one row at a time: for a sparse group, or a feature with so many
// bins that it is a group by itself. Other groups go to histogram_dense.c.
#include "gbt/cpu/state.h"

enum { PREFETCH_DISTANCE = 24 };

ESP_INLINE void add_to_bin(gbt_histogram histogram, bool counted, size_t bin, gbt_pair pair) {
  *(gbt_packed_pair *)&histogram.sums[bin] += (gbt_packed_pair){pair.g, pair.h};
  if (counted) histogram.counts[bin]++;
}

static void add_column(const gbt_growth *growth, const gbt_histogram_task *sum) {
  const gbt_group *group = sum->group;
  if (!gbt_tree_uses(growth, sum->output, group->features[0])) return;
  for (int64_t i = 0; i < sum->count; i++) {
    const int64_t ahead = sum->rows[esp_min(i + PREFETCH_DISTANCE, sum->count - 1)];
    __builtin_prefetch(group->codes + ahead * group->row_bytes, 0, 2);
    gbt_prefetch_pair(sum->pairs, ahead);
    const int32_t row = sum->rows[i];
    add_to_bin(sum->histogram, sum->histogram.counts,
               gbt_dense_code(group->codes, group->row_bytes, row), gbt_row_pair(sum->pairs, row));
  }
}

// Each step from a row's number to its bins waits for memory, so each is begun some rows earlier.
ESP_INLINE void prefetch_sparse(const gbt_codes *data, const gbt_histogram_task *sum, int64_t i) {
  const int64_t last = sum->count - 1;
  const int32_t far = sum->rows[esp_min(i + 12, last)], nearer = sum->rows[esp_min(i + 6, last)];
  __builtin_prefetch(data->row_starts + far);
  gbt_prefetch_pair(sum->pairs, far);
  __builtin_prefetch(data->entries + data->row_starts[nearer]);
  __builtin_prefetch(data->entries + data->row_starts[nearer + 1]);
  const int32_t next = sum->rows[esp_min(i + 2, last)];
  for (int32_t at = data->row_starts[next]; at < data->row_starts[next + 1]; at++) {
    const uint32_t bin = (uint32_t)(data->entries[at] - sum->group->first_bin);
    __builtin_prefetch(sum->histogram.sums + (bin < (uint32_t)sum->group->bins ? bin : 0), 1);
  }
}

// Leaves each feature's zero bin empty; the search finds it by subtraction.
static void add_sparse(const gbt_codes *data, const gbt_histogram_task *sum) {
  const gbt_histogram histogram = sum->histogram;
  const int32_t first_bin = sum->group->first_bin, bins = sum->group->bins;
  for (int32_t i = 0; i < sum->count; i++) {
    prefetch_sparse(data, sum, i);
    const int32_t row = sum->rows[i];
    const gbt_pair pair = gbt_row_pair(sum->pairs, row);
    for (int32_t at = data->row_starts[row]; at < data->row_starts[row + 1]; at++) {
      const uint32_t bin = (uint32_t)(data->entries[at] - first_bin);
      if (bin < (uint32_t)bins) add_to_bin(histogram, histogram.counts, bin, pair);
    }
  }
}

void gbt_cpu_add_rows(const gbt_cpu *cpu, const gbt_histogram_task *sum, gbt_scratch *scratch) {
  if (sum->group->row_bytes == 0) {
    add_sparse(&cpu->table->codes, sum);
  } else if (sum->group->bins > GBT_GROUP_BINS) {
    add_column(&cpu->grower.growth, sum);
  } else {
    gbt_cpu_add_dense(cpu, sum, scratch);
  }
}
