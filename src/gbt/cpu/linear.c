// The steps of gbt/tree/linear.h. A task sums some of one leaf's rows, from the list that growth
// has left, so that the leaf's terms and sums stay in the nearest cache.
#include "gbt/cpu/state.h"

// A leaf's rows lie all over the table, so their numbers are fetched some rows ahead.
enum { PART_ROWS = 1 << 13, ROWS_AT_ONCE = 32, ROWS_AHEAD = 16 };

typedef struct {
  int32_t leaf, begin, rows;
  bool is_first; // of its leaf's parts
} leaf_part;

typedef struct {
  const gbt_cpu *cpu;
  const leaf_part *parts;
  int64_t count;
  gbt_line_sums *sums; // for each part
} linear_job;

ESP_INLINE void sum_rows(const gbt_cpu *cpu, leaf_part part, gbt_line_sums *sums) {
  const gbt_node *node = &cpu->grower.growth.nodes[part.leaf];
  const gbt_unbinned unbinned = cpu->table->unbinned;
  const gbt_line line = cpu->lines.of_node[part.leaf];
  const gbt_term *terms = cpu->lines.terms + line.first;
  const int32_t count = (int32_t)line.count;
  const int32_t *list = gbt_cpu_rows(cpu, node->output, node->depth) + part.begin;
  const gbt_row_pairs pairs = gbt_cpu_pairs(cpu, node->output);
  const double factor =
      gbt_line_factor(&cpu->booster->linear, cpu->grower.growth.tree_params[node->output].scale);
  gbt_line_row read[ROWS_AT_ONCE] = {0};
  for (int32_t first = 0; first < part.rows; first += ROWS_AT_ONCE) {
    const int32_t rows = (int32_t)esp_min(ROWS_AT_ONCE, part.rows - first);
    for (int32_t i = 0; i < rows; i++) {
      const int32_t row = list[first + i];
      const int32_t ahead = list[esp_min(first + i + ROWS_AHEAD, part.rows - 1)];
      gbt_prefetch_pair(pairs, ahead);
      for (int32_t k = 0; k < count; k++)
        __builtin_prefetch(gbt_unbinned_row(unbinned, ahead) + terms[k].feature);
      gbt_read_line_row(terms, count, gbt_unbinned_row(unbinned, row), gbt_row_pair(pairs, row),
                        factor, &read[i]);
    }
    for (int32_t i = 0; i < rows; i++) gbt_sum_line_row(&read[i], count, sums);
  }
}
ESP_VECTORISE(sum_rows, (const gbt_cpu *cpu, leaf_part part, gbt_line_sums *sums),
              (cpu, part, sums));

static void sum_part(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const linear_job *job = data;
  sum_rows_on[job->cpu->context->simd](job->cpu, job->parts[task], &job->sums[task]);
}

static void solve_leaf(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const linear_job *job = data;
  const gbt_cpu *cpu = job->cpu;
  if (!job->parts[task].is_first) return;
  for (int64_t other = task + 1; other < job->count && !job->parts[other].is_first; other++) {
    for (int32_t word = 0; word < GBT_LINE_WORDS; word++)
      ((int64_t *)&job->sums[task])[word] += ((const int64_t *)&job->sums[other])[word];
  }
  const int32_t leaf = job->parts[task].leaf;
  gbt_line *line = &cpu->lines.of_node[leaf];
  line->count = gbt_solve_line(&cpu->booster->linear, &cpu->grower.growth, leaf, &job->sums[task],
                               cpu->lines.terms + line->first, (int32_t)line->count);
}

static bool plan_lines(gbt_cpu *cpu) {
  const int32_t nodes = (int32_t)cpu->grower.nodes->count;
  cpu->line_memory->count = cpu->term_memory->count = 0;
  gbt_line *lines = esp_vector_grow(cpu->context, cpu->line_memory, nodes);
  for (int32_t i = 0; i < nodes && esp_ok(cpu->context); i++) {
    const int64_t first = cpu->term_memory->count;
    gbt_term *terms = esp_vector_grow(cpu->context, cpu->term_memory, GBT_MOST_TERMS);
    if (!terms) return false;
    lines[i] =
        (gbt_line){first, gbt_plan_line(&cpu->booster->linear, &cpu->grower.growth, i, terms)};
    cpu->term_memory->count = first + lines[i].count;
  }
  cpu->lines = (gbt_lines){lines, cpu->term_memory->items, cpu->term_memory->count};
  return esp_ok(cpu->context);
}

// Returns how many parts the leaves with terms have, and lists them unless `parts` is NULL.
static int64_t divide_leaves(const gbt_cpu *cpu, leaf_part *parts) {
  int64_t count = 0;
  for (int32_t leaf = 0; leaf < cpu->grower.nodes->count; leaf++) {
    const gbt_node *node = &cpu->grower.growth.nodes[leaf];
    if (cpu->lines.of_node[leaf].count == 0) continue;
    for (int64_t done = 0; done < node->rows; done += PART_ROWS, count++) {
      if (!parts) continue;
      parts[count] = (leaf_part){leaf, (int32_t)(node->begin + done),
                                 (int32_t)esp_min(PART_ROWS, node->rows - done), done == 0};
    }
  }
  return count;
}

bool gbt_cpu_fit_lines(gbt_cpu *cpu) {
  esp_context *context = cpu->context;
  if (!plan_lines(cpu)) return false;
  const int64_t count = divide_leaves(cpu, NULL);
  if (count == 0) return true;
  const esp_resource *mark = esp_mark(context);
  leaf_part *parts = ESP_NEW(context, leaf_part, count);
  linear_job job = {cpu, parts, count, ESP_NEW(context, gbt_line_sums, count)};
  if (!esp_ok(context)) return false;
  divide_leaves(cpu, parts);
  const double work = 25.0 * cpu->sampled_rows * cpu->trees;
  if (!esp_parallel_polled(context, count, work / (double)count, sum_part, &job)) return false;
  esp_parallel(context, count, 500.0 * (double)count, solve_leaf, &job);
  esp_release_to(context, mark);
  return true;
}
