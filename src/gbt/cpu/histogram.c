// A node's histogram of a group of features. Rows are added one at a time for a sparse group, or a
// feature with so many bins that it is a group by itself. Other groups go to histogram_dense.c.
#include "gbt/cpu/state.h"

enum { PREFETCH_DISTANCE = 24, COLUMN_BLOCK_ROWS = 4096 };

ESP_INLINE void add_to_bin(gbt_histogram histogram, bool counted, size_t bin, gbt_pair pair) {
  *(gbt_packed_pair *)&histogram.sums[bin] += (gbt_packed_pair){pair.g, pair.h};
  if (counted) histogram.counts[bin]++;
}

static void add_column(const gbt_growth *growth, const gbt_histogram_task *sum) {
  const gbt_group *group = sum->group;
  if (!gbt_tree_uses(growth, sum->output, group->features[0])) return;
  for (gbt_row_block block; (block = gbt_take_rows(sum, COLUMN_BLOCK_ROWS)).count > 0;) {
    for (int64_t i = 0; i < block.count; i++) {
      const int64_t ahead = block.rows[esp_min(i + PREFETCH_DISTANCE, block.count - 1)];
      __builtin_prefetch(group->codes + ahead * group->row_bytes, 0, 2);
      gbt_prefetch_pair(sum->pairs, ahead);
      const int32_t row = block.rows[i];
      add_to_bin(sum->histogram, sum->histogram.counts,
                 gbt_dense_code(group->codes, group->row_bytes, row),
                 gbt_row_pair(sum->pairs, row));
    }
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

// Leaves each feature's zero bin empty; the search finds it by subtraction. Threads never share the
// rows.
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

static void combine(const gbt_cpu *cpu, const gbt_group *group, int32_t output,
                    gbt_bin_operation how, gbt_histogram bins, gbt_histogram other) {
  gbt_combine_bins(cpu->context->simd, &cpu->grower.growth, group, output, how, bins, bins, other);
}

void gbt_cpu_sum_rows(const gbt_cpu *cpu, gbt_range range, const gbt_group *group, int64_t *taken,
                      gbt_histogram bins, int32_t thread) {
  const gbt_histogram_task task = {.group = group,
                                   .pairs = gbt_cpu_pairs(cpu, range.output),
                                   .rows =
                                       gbt_cpu_rows(cpu, range.output, range.depth) + range.begin,
                                   .count = range.rows,
                                   .output = range.output,
                                   .taken = taken,
                                   .histogram = bins};
  combine(cpu, group, range.output, GBT_CLEAR, bins, bins);
  if (group->row_bytes == 0) {
    add_sparse(&cpu->table->codes, &task);
  } else if (group->bins > GBT_GROUP_BINS) {
    add_column(&cpu->grower.growth, &task);
  } else {
    gbt_cpu_add_dense(cpu, &task, &cpu->scratch[thread]);
  }
}

void gbt_cpu_histogram(const gbt_cpu *cpu, gbt_range range, int32_t g, gbt_histogram bins,
                       int32_t thread) {
  const gbt_group *group = &cpu->grower.groups->groups[g];
  const gbt_shared_sum *shared = gbt_cpu_shared_sum(cpu, range, group);
  if (shared) {
    combine(cpu, group, range.output, GBT_COPY, bins, shared->total);
  } else {
    int64_t taken = 0;
    gbt_cpu_sum_rows(cpu, range, group, &taken, bins, thread);
  }
}
