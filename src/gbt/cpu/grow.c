// The plan and choose steps, and the loop over all steps.
#include "gbt/cpu/state.h"

// Returns the first of `count` new nodes, or GBT_NONE.
static int32_t reserve_nodes(gbt_cpu *cpu, int32_t count) {
  const int64_t first = cpu->nodes->count;
  if (first + count > INT32_MAX) {
    esp_fail(cpu->context, ESP_ERROR_INPUT, "A round has too many nodes. Lower `max_depth`.");
  }
  esp_vector_grow(cpu->context, cpu->nodes, count);
  esp_vector_grow(cpu->context, cpu->routes, count);
  esp_vector_grow(cpu->context, cpu->values, count);
  cpu->growth.nodes = cpu->nodes->items;
  cpu->growth.trees.routes = cpu->routes->items;
  cpu->growth.trees.values = cpu->values->items;
  return esp_ok(cpu->context) ? (int32_t)first : GBT_NONE;
}

static void add_expansion(gbt_cpu *cpu, gbt_expansion expansion) {
  for (int32_t which = 0; which < gbt_summed_nodes(&expansion); which++) {
    expansion.slots[which] = cpu->free_slots[--cpu->free_count];
  }
  cpu->expansions[cpu->expansion_count++] = expansion;
}

static void free_slot(gbt_cpu *cpu, gbt_node *node) {
  if (node->slot != GBT_NONE) cpu->free_slots[cpu->free_count++] = node->slot;
  node->slot = GBT_NONE;
}

static void start_trees(gbt_cpu *cpu, int32_t first_output, int32_t trees) {
  gbt_growth *growth = &cpu->growth;
  cpu->open->count = cpu->next_open = cpu->expansion_count = cpu->kept_count = 0;
  // Low slots come off the stack first, so the rest of the pool is never touched.
  cpu->free_count = cpu->capacity.slots;
  for (int32_t i = 0; i < cpu->free_count; i++) cpu->free_slots[i] = cpu->free_count - 1 - i;
  const int32_t first = reserve_nodes(cpu, trees);
  const int32_t rows = (int32_t)cpu->totals[cpu->task->objective.outputs].g;
  for (int32_t i = 0; first != GBT_NONE && i < trees; i++) {
    const int32_t output = first_output + i;
    cpu->leaves[output] = 1;
    add_expansion(cpu, gbt_root_expansion(growth, first + i, output, cpu->totals[output], rows));
  }
}

static void split_node(gbt_cpu *cpu, int32_t index) {
  const int32_t first = reserve_nodes(cpu, 2);
  if (first == GBT_NONE) return;
  const gbt_expansion expansion = gbt_expand(&cpu->growth, index, first);
  gbt_node *parent = &cpu->growth.nodes[index];
  cpu->kept_count -= parent->slot != GBT_NONE;
  cpu->leaves[parent->output]++;
  if (!expansion.subtract) free_slot(cpu, parent);
  add_expansion(cpu, expansion);
}

static void split_best_node(gbt_cpu *cpu, int32_t output) {
  int32_t *open = cpu->open->items, *best = NULL;
  for (int64_t i = 0; i < cpu->open->count; i++) {
    if (cpu->growth.nodes[open[i]].output != output) continue;
    if (!best || gbt_splits_sooner(&cpu->growth, open[i], *best)) best = &open[i];
  }
  if (!best) return;
  const int32_t index = *best;
  *best = open[--cpu->open->count];
  split_node(cpu, index);
}

static void plan(gbt_cpu *cpu, int32_t first_output, int32_t trees) {
  const int32_t max_leaves = cpu->growth.params.max_leaves;
  cpu->expansion_count = 0;
  if (max_leaves > 0) {
    for (int32_t output = first_output; output < first_output + trees; output++) {
      if (cpu->leaves[output] < max_leaves) split_best_node(cpu, output);
    }
    return;
  }
  while (cpu->next_open < cpu->open->count && cpu->expansion_count < cpu->capacity.batch) {
    split_node(cpu, ((const int32_t *)cpu->open->items)[cpu->next_open++]);
  }
}

// Counts the rows of the expansions' nodes, and does the summing that the search does not.
static bool fill_jobs(gbt_cpu *cpu) {
  if (cpu->task->cluster) return gbt_cluster_fill_jobs(cpu);
  gbt_cpu_partition(cpu);
  for (int32_t i = 0; i < cpu->expansion_count; i++)
    gbt_fill_nodes(&cpu->growth, &cpu->expansions[i]);
  gbt_cpu_sum_partials(cpu);
  return true;
}

static void search_group(void *data, int64_t task, int32_t thread) {
  const gbt_cpu *cpu = data;
  const int64_t index = task / cpu->group_count;
  const int32_t group = (int32_t)(task % cpu->group_count);
  const gbt_expansion *expansion = &cpu->expansions[index];
  if (!expansion->searched) return;
  gbt_scratch *scratch = &cpu->scratch[thread];
  gbt_histogram histograms[2];
  gbt_cpu_histograms(cpu, expansion, group, scratch, histograms);
  for (int32_t which = 0; which < expansion->count; which++) {
    const int32_t node = gbt_expansion_node(expansion, which);
    gbt_cpu_best(cpu, index, group)[node - expansion->first] = gbt_cpu_search(
        cpu, &cpu->growth.nodes[node], &cpu->groups[group], histograms[which], scratch);
  }
}

static void search(void *data) {
  gbt_cpu *cpu = data;
  const gbt_growth *growth = &cpu->growth;
  double work = 0;
  for (const gbt_expansion *expansion = cpu->expansions;
       expansion < cpu->expansions + cpu->expansion_count; expansion++) {
    const double cells =
        cpu->task->cluster ? 0 : (double)expansion->total_rows * growth->params.tree_columns;
    if (expansion->searched) work += 0.3 * cells + 3.0 * growth->slot_bins;
  }
  esp_parallel(cpu->context, (int64_t)cpu->expansion_count * cpu->group_count, work, search_group,
               cpu);
}

static void choose_split(gbt_cpu *cpu, int32_t expansion, int32_t side) {
  const int32_t index = cpu->expansions[expansion].first + side;
  gbt_node *node = &cpu->growth.nodes[index];
  gbt_split best = gbt_no_split();
  for (int32_t group = 0; group < cpu->group_count; group++) {
    gbt_keep_better(&best, gbt_cpu_best(cpu, expansion, group)[side]);
  }
  if (!gbt_accept_split(&cpu->growth, node, best)) return;
  int32_t *entry = esp_vector_grow(cpu->context, cpu->open, 1);
  if (entry) *entry = index;
  const gbt_feature *feature = &cpu->growth.features[best.feature];
  if (!feature->categorical) return;
  node->level_set = (uint32_t)cpu->level_sets->count;
  esp_vector_grow(cpu->context, cpu->level_sets, gbt_level_words(feature->bins));
  cpu->growth.trees.level_sets = cpu->level_sets->items;
  if (cpu->level_sets->count > UINT32_MAX) {
    esp_fail(cpu->context, ESP_ERROR_INPUT,
             "A round's level sets are too large. Lower `max_depth`.");
  }
}

static void write_level_sets(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_cpu *cpu = data;
  const gbt_growth *growth = &cpu->growth;
  const gbt_expansion *expansion = &cpu->expansions[task];
  for (const gbt_node *node = growth->nodes + expansion->first;
       node < growth->nodes + expansion->first + expansion->count; node++) {
    if (node->split.kind <= GBT_UP_TO_BIN_AND_MISSING) continue;
    const gbt_feature *feature = &growth->features[node->split.feature];
    const gbt_histogram histogram = gbt_slot(growth, node->slot, feature->first_bin);
    uint32_t *set = growth->trees.level_sets + node->level_set;
    memset(set, 0, (size_t)gbt_level_words(feature->bins) * sizeof *set);
    for (int32_t level = 1; level < feature->bins; level++) {
      const bool left = gbt_level_goes_left(&growth->params, &growth->tree_params[node->output],
                                            &node->split, histogram, level);
      set[level / 32] |= (uint32_t)left << (level % 32);
    }
  }
}

static void choose(gbt_cpu *cpu) {
  const int64_t earlier_words = cpu->level_sets->count;
  for (int32_t i = 0; i < cpu->expansion_count; i++) {
    for (int32_t side = 0; cpu->expansions[i].searched && side < cpu->expansions[i].count; side++) {
      choose_split(cpu, i, side);
    }
  }
  const int64_t words = cpu->level_sets->count - earlier_words;
  if (words > 0 && esp_ok(cpu->context)) {
    esp_parallel(cpu->context, cpu->expansion_count, 64.0 * (double)words, write_level_sets, cpu);
  }
  for (int32_t i = 0; i < cpu->expansion_count; i++) {
    // The larger node first: its histogram saves more if the pool can keep only one.
    for (int32_t which = cpu->expansions[i].count - 1; which >= 0; which--) {
      gbt_node *node = &cpu->growth.nodes[gbt_expansion_node(&cpu->expansions[i], which)];
      if (node->split.score > GBT_NO_SCORE && gbt_cpu_keeps_histogram(cpu, node) &&
          cpu->kept_count < cpu->capacity.kept_slots) {
        cpu->kept_count++;
      } else {
        free_slot(cpu, node);
      }
    }
  }
}

bool gbt_cpu_grow(gbt_cpu *cpu) {
  const int32_t outputs = cpu->task->objective.outputs;
  for (int32_t first = 0; first < outputs; first += cpu->capacity.trees) {
    const int32_t trees = (int32_t)esp_min(cpu->capacity.trees, outputs - first);
    start_trees(cpu, first, trees);
    while (cpu->expansion_count > 0 && esp_poll(cpu->context, ESP_NO_PROGRESS) && fill_jobs(cpu)) {
      search(cpu);
      choose(cpu);
      if (esp_ok(cpu->context)) plan(cpu, first, trees);
    }
  }
  return esp_ok(cpu->context);
}
