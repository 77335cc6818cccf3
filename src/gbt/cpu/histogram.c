// Summing a node's rows into bins. A block of rows is gathered once; then passes over it fill
// PASS_WIDTH features each, whose bins fit the first-level cache together.
#include "gbt/cpu/state.h"

enum { PASS_WIDTH = 4, PREFETCH_DISTANCE = 24, LEAST_PIECE_ROWS = 2048 };

// A pair as one vector, so that a cell costs one addition.
typedef int64_t packed_pair __attribute__((vector_size(16), may_alias));

ESP_SHARED void add_to_bin(gbt_histogram histogram, bool counted, size_t bin,
                           const gbt_pair *pair) {
  *(packed_pair *)&histogram.sums[bin] += *(const packed_pair *)pair;
  if (counted) histogram.counts[bin]++;
}

// A feature's place in a gathered row, and its bins.
typedef struct {
  size_t offset;
  gbt_histogram histogram;
} target;

ESP_SHARED void add_pass(const gbt_scratch *scratch, int32_t rows, const target *targets,
                         int32_t width, bool counted) {
  target own[PASS_WIDTH];
  memcpy(own, targets, (size_t)width * sizeof *own);
  const uint8_t *codes = scratch->gathered_codes;
  for (int32_t i = 0; i < rows; i++, codes += GBT_GROUP_WIDTH) {
    const gbt_pair pair = scratch->gathered_pairs[i];
#pragma GCC unroll 4
    for (int32_t k = 0; k < width; k++) {
      add_to_bin(own[k].histogram, counted, codes[own[k].offset], &pair);
    }
  }
}

ESP_SHARED void add_passes(const gbt_scratch *scratch, int32_t rows, const target *targets,
                           int32_t count, bool counted) {
  int32_t k = 0;
  for (; k + PASS_WIDTH <= count; k += PASS_WIDTH)
    add_pass(scratch, rows, targets + k, PASS_WIDTH, counted);
  for (; k < count; k++) add_pass(scratch, rows, targets + k, 1, counted);
}

// Some rows of one tree, and the histogram of one group to add them to.
typedef struct {
  const gbt_cpu *cpu;
  const gbt_group *group;
  const gbt_pair *pairs;
  const int32_t *rows;
  int32_t count, output;
  gbt_histogram histogram;
} summing;

ESP_SHARED void add_narrow(summing sum, gbt_scratch *scratch) {
  const gbt_growth *growth = &sum.cpu->growth;
  const gbt_group group = *sum.group;
  target targets[GBT_GROUP_WIDTH];
  int32_t used = 0;
  for (int32_t k = 0; k < group.count; k++) {
    if (!gbt_tree_uses(growth, sum.output, group.features[k])) continue;
    const int32_t first_bin = growth->features[group.features[k]].first_bin - group.first_bin;
    targets[used++] = (target){(size_t)k, gbt_histogram_at(sum.histogram, first_bin)};
  }
  for (int64_t first = 0; used > 0 && first < sum.count; first += GBT_GATHER_ROWS) {
    const int32_t block = (int32_t)esp_min(GBT_GATHER_ROWS, sum.count - first);
    for (int64_t i = 0; i < block; i++) {
      const int64_t ahead = sum.rows[esp_min(first + i + PREFETCH_DISTANCE, sum.count - 1)];
      __builtin_prefetch(group.codes + ahead * group.count);
      __builtin_prefetch(group.codes + ahead * group.count + GBT_GROUP_WIDTH - 1);
      __builtin_prefetch(sum.pairs + ahead);
      const int64_t row = sum.rows[first + i];
      scratch->gathered_pairs[i] = sum.pairs[row];
      memcpy(scratch->gathered_codes + i * GBT_GROUP_WIDTH, group.codes + row * group.count,
             GBT_GROUP_WIDTH);
    }
    if (sum.histogram.counts) {
      add_passes(scratch, block, targets, used, true);
    } else {
      add_passes(scratch, block, targets, used, false);
    }
  }
}
ESP_VECTORISE(add_narrow, (summing sum, gbt_scratch *scratch), (sum, scratch));

static void add_wide(summing sum) {
  const gbt_binned *data = &sum.cpu->task->data;
  const int32_t feature = sum.group->features[0], width = sum.group->width;
  if (!gbt_tree_uses(&sum.cpu->growth, sum.output, feature)) return;
  const uint8_t *codes = data->dense + data->features[feature].column * data->stride;
  for (int64_t i = 0; i < sum.count; i++) {
    const int64_t ahead = sum.rows[esp_min(i + PREFETCH_DISTANCE, sum.count - 1)],
                  row = sum.rows[i];
    __builtin_prefetch(codes + ahead * width);
    __builtin_prefetch(sum.pairs + ahead);
    add_to_bin(sum.histogram, sum.histogram.counts, gbt_dense_code(codes, width, row),
               sum.pairs + row);
  }
}

// Leaves each feature's zero bin empty; the search finds it by subtraction.
static void add_sparse(summing sum) {
  const gbt_binned *data = &sum.cpu->task->data;
  const int32_t first_bin = sum.group->first_bin, bins = sum.group->bins;
  for (int32_t i = 0; i < sum.count; i++) {
    const int32_t row = sum.rows[i];
    for (int32_t at = data->row_starts[row]; at < data->row_starts[row + 1]; at++) {
      const uint32_t bin = (uint32_t)(data->entries[at] - first_bin);
      if (bin < (uint32_t)bins)
        add_to_bin(sum.histogram, sum.histogram.counts, bin, sum.pairs + row);
    }
  }
}

typedef enum { CLEAR, ADD, SUBTRACT } operation;

ESP_SHARED void combine_bins(operation how, gbt_histogram to, gbt_histogram from, int32_t bins) {
  if (how == CLEAR) {
    memset(to.sums, 0, (size_t)bins * sizeof *to.sums);
    if (to.counts) memset(to.counts, 0, (size_t)bins * sizeof *to.counts);
    return;
  }
  // (x ^ flip) - flip is x or -x.
  const int32_t flip = how == SUBTRACT ? -1 : 0;
#pragma omp simd
  for (int32_t bin = 0; bin < bins; bin++) {
    to.sums[bin].g += (from.sums[bin].g ^ flip) - flip;
    to.sums[bin].h += (from.sums[bin].h ^ flip) - flip;
  }
  if (!to.counts) return;
#pragma omp simd
  for (int32_t bin = 0; bin < bins; bin++) to.counts[bin] += (from.counts[bin] ^ flip) - flip;
}
ESP_VECTORISE(combine_bins, (operation how, gbt_histogram to, gbt_histogram from, int32_t bins),
              (how, to, from, bins));

// Touches only the features that the tree uses.
static void combine(const gbt_cpu *cpu, const gbt_group *group, int32_t output, operation how,
                    gbt_histogram to, gbt_histogram from) {
  const gbt_growth *growth = &cpu->growth;
  if (growth->params.tree_columns == growth->feature_count || group->width == 0) {
    combine_bins_on[cpu->context->simd](how, to, from, group->bins);
    return;
  }
  for (int32_t k = 0; k < group->count; k++) {
    if (!gbt_tree_uses(growth, output, group->features[k])) continue;
    const gbt_feature *feature = &growth->features[group->features[k]];
    const int32_t first = feature->first_bin - group->first_bin;
    combine_bins_on[cpu->context->simd](how, gbt_histogram_at(to, first),
                                        gbt_histogram_at(from, first), feature->bins);
  }
}

static void sum_piece(const gbt_cpu *cpu, const gbt_piece *piece, gbt_scratch *scratch) {
  const gbt_node *node = &cpu->growth.nodes[piece->node];
  const gbt_group *group = &cpu->groups[piece->group];
  const summing sum = {cpu,
                       group,
                       cpu->pairs + node->output * cpu->task->data.rows,
                       gbt_cpu_rows(cpu, node->output, node->depth) + piece->begin,
                       piece->rows,
                       node->output,
                       piece->histogram};
  combine(cpu, group, node->output, CLEAR, sum.histogram, sum.histogram);
  if (group->width == 1) {
    add_narrow_on[cpu->context->simd](sum, scratch);
  } else if (group->width > 1) {
    add_wide(sum);
  } else {
    add_sparse(sum);
  }
}

static void sum_listed_piece(void *data, int64_t index, int32_t thread) {
  const gbt_cpu *cpu = data;
  sum_piece(cpu, &cpu->pieces[index], &cpu->scratch[thread]);
}

// In nanoseconds for a row: the gather, and an addition for each feature.
static double row_cost(const gbt_group *group) {
  return 2 + 0.5 * group->count;
}

// Cuts up a node's group if it is more than `share` of work.
static void list_pieces(gbt_cpu *cpu, int32_t index, int32_t g, double share) {
  const gbt_node *node = &cpu->growth.nodes[index];
  const gbt_group *group = &cpu->groups[g];
  if (group->width == 0) return;
  const int64_t worthwhile = node->rows / esp_max(LEAST_PIECE_ROWS, group->bins / group->count);
  const int64_t wanted = (int64_t)ceil(node->rows * row_cost(group) / share);
  const int64_t count = esp_min(esp_min(wanted, worthwhile), cpu->most_pieces - cpu->piece_count);
  for (int64_t k = 0; count > 1 && k < count; k++) {
    const int32_t begin = (int32_t)(node->rows * k / count),
                  end = (int32_t)(node->rows * (k + 1) / count);
    const int64_t first_bin = (int64_t)cpu->piece_count * cpu->piece_bins;
    cpu->pieces[cpu->piece_count++] = (gbt_piece){index, g, node->begin + begin, end - begin,
                                                  gbt_histogram_at(cpu->piece_pool, first_bin)};
  }
}

void gbt_cpu_sum_pieces(gbt_cpu *cpu) {
  cpu->piece_count = 0;
  if (cpu->most_pieces == 0) return;
  double rows = 0, cost = 0;
  for (int32_t g = 0; g < cpu->group_count; g++) cost += row_cost(&cpu->groups[g]);
  for (const gbt_job *job = cpu->jobs; job < cpu->jobs + cpu->job_count; job++) {
    for (int32_t which = 0; which < gbt_summed_nodes(job); which++) {
      rows += cpu->growth.nodes[gbt_job_node(job, which)].rows;
    }
  }
  const double share = 1 + rows * cost / (2 * cpu->context->threads);
  for (const gbt_job *job = cpu->jobs; job < cpu->jobs + cpu->job_count; job++) {
    for (int32_t which = 0; which < gbt_summed_nodes(job); which++) {
      const int32_t index = gbt_job_node(job, which);
      if (cpu->growth.nodes[index].rows < 2 * LEAST_PIECE_ROWS) continue;
      for (int32_t g = 0; g < cpu->group_count; g++) list_pieces(cpu, index, g, share);
    }
  }
  esp_parallel(cpu->context->threads, cpu->piece_count, sum_listed_piece, cpu);
}

// The one place where sums over separate sets of a node's rows come together.
static bool merge_pieces(const gbt_cpu *cpu, const gbt_piece *whole) {
  const gbt_group *group = &cpu->groups[whole->group];
  const int32_t output = cpu->growth.nodes[whole->node].output;
  bool found = false;
  for (const gbt_piece *piece = cpu->pieces; piece < cpu->pieces + cpu->piece_count; piece++) {
    if (piece->node != whole->node || piece->group != whole->group) continue;
    if (!found) combine(cpu, group, output, CLEAR, whole->histogram, whole->histogram);
    combine(cpu, group, output, ADD, whole->histogram, piece->histogram);
    found = true;
  }
  return found;
}

void gbt_cpu_histograms(const gbt_cpu *cpu, const gbt_job *job, int32_t group,
                        gbt_scratch *scratch) {
  const gbt_growth *growth = &cpu->growth;
  const int32_t first_bin = cpu->groups[group].first_bin;
  for (int32_t which = 0; which < gbt_summed_nodes(job); which++) {
    const int32_t index = gbt_job_node(job, which);
    const gbt_node *node = &growth->nodes[index];
    const gbt_piece whole = {index, group, node->begin, node->rows,
                             gbt_slot(growth, node->slot, first_bin)};
    if (!merge_pieces(cpu, &whole)) sum_piece(cpu, &whole, scratch);
  }
  if (job->subtract) {
    combine(cpu, &cpu->groups[group], job->output, SUBTRACT,
            gbt_slot(growth, job->slots[1], first_bin), gbt_slot(growth, job->slots[0], first_bin));
  }
}
