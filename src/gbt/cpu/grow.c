#include "gbt/cpu/grow.h"

#include "base/threads.h"
#include "gbt/cpu/plan.h"

// One thread's memory.
typedef struct gbt_grower_scratch {
  gbt_search_scratch search;
  gbt_histogram histograms[2]; // of a group, for nodes that do not keep theirs
} thread_scratch;

// Search -----------------------------------------------------------------------------------------

static bool keeps_histogram(const gbt_grower *grower, const gbt_node *node) {
  return node->depth + 1 < grower->growth.params.max_depth && node->rows >= grower->least_kept_rows;
}

// If not, the bins stay in the thread's own memory.
static bool needs_slot(const gbt_grower *grower, const gbt_node *node, const gbt_group *group) {
  return !grower->histogram || group->bins > GBT_GROUP_BINS || keeps_histogram(grower, node);
}

// Should a factor's split be chosen, its level set is read from the node's slot.
static void keep_levels(const gbt_growth *growth, const gbt_node *node, const gbt_group *group,
                        gbt_histogram bins, const gbt_split *split) {
  if (!gbt_has_level_set(split)) return;
  const gbt_feature *feature = &growth->features[split->feature];
  gbt_copy_bins(gbt_slot(growth, node->slot, feature->first_bin),
                gbt_histogram_at(bins, feature->first_bin - group->first_bin), feature->bins);
}

static gbt_split *best_in_group(const gbt_grower *grower, int64_t expansion, int32_t group) {
  return grower->best + 2 * (expansion * grower->groups->count + group);
}

static void search_group(void *data, int64_t task, int32_t thread) {
  const gbt_grower *grower = data;
  const gbt_growth *growth = &grower->growth;
  const int64_t index = task / grower->groups->count;
  const int32_t g = (int32_t)(task % grower->groups->count);
  const gbt_expansion *expansion = &grower->expansions[index];
  const gbt_group *group = &grower->groups->groups[g];
  if (!expansion->searched) return;
  thread_scratch *scratch = &grower->scratch[thread];
  gbt_histogram smaller = {NULL, NULL};
  for (int32_t which = 0; which < expansion->count; which++) {
    const int32_t number = gbt_expansion_node(expansion, which);
    const gbt_node *node = &growth->nodes[number];
    const gbt_histogram slot = gbt_slot(growth, node->slot, group->first_bin);
    const bool in_slot = needs_slot(grower, node, group);
    const gbt_histogram bins = in_slot ? slot : scratch->histograms[which];
    if (which >= gbt_summed_nodes(expansion)) {
      // The larger node has its parent's slot.
      gbt_combine_bins(scratch->search.simd, growth, group, node->output, GBT_SUBTRACT, bins, slot,
                       smaller);
    } else if (grower->histogram) {
      grower->histogram(grower, node, g, bins, thread);
    }
    // Any score from another group is a valid bar, so threads may overwrite each other's.
    const int32_t side = number - expansion->first;
    uint64_t *shared = &grower->bars[2 * index + side];
    const double bar = esp_from_bits(__atomic_load_n(shared, __ATOMIC_RELAXED));
    const gbt_split best = gbt_cpu_search(growth, node, group, bins, bar, &scratch->search);
    if (best.score > bar) __atomic_store_n(shared, esp_bits(best.score), __ATOMIC_RELAXED);
    if (!in_slot && best.score >= bar) keep_levels(growth, node, group, bins, &best);
    best_in_group(grower, index, g)[side] = best;
    smaller = bins;
  }
}

void gbt_search_nodes(gbt_grower *grower) {
  const gbt_growth *growth = &grower->growth;
  double work = 0;
  for (int32_t i = 0; i < grower->expansion_count; i++) {
    const gbt_expansion *expansion = &grower->expansions[i];
    grower->bars[2 * (int64_t)i] = grower->bars[2 * (int64_t)i + 1] = esp_bits(GBT_NO_SCORE);
    const double cells =
        grower->histogram ? (double)expansion->total_rows * growth->params.tree_columns : 0;
    if (expansion->searched) work += 0.3 * cells + 3.0 * growth->slot_bins;
  }
  if (grower->histogram) {
    grower->run_search(grower, work, search_group);
  } else {
    esp_parallel(grower->context, (int64_t)grower->expansion_count * grower->groups->count, work,
                 search_group, grower);
  }
}

// Choose -----------------------------------------------------------------------------------------

gbt_split gbt_best_split(const gbt_grower *grower, int32_t expansion, int32_t side) {
  gbt_split best = gbt_no_split();
  for (int32_t group = 0; group < grower->groups->count; group++) {
    gbt_keep_better(&best, best_in_group(grower, expansion, group)[side]);
  }
  return best;
}

static void choose_split(gbt_grower *grower, int32_t expansion, int32_t side) {
  const int32_t index = grower->expansions[expansion].first + side;
  gbt_node *node = &grower->growth.nodes[index];
  const gbt_split best = gbt_best_split(grower, expansion, side);
  if (!gbt_accept_split(&grower->growth, node, best)) return;
  gbt_open_node(grower, index);
  const gbt_feature *feature = &grower->growth.features[best.feature];
  if (!feature->categorical) return;
  node->level_set = (uint32_t)grower->level_sets->count;
  esp_vector_grow(grower->context, grower->level_sets, gbt_level_words(feature->bins));
  grower->growth.trees.level_sets = grower->level_sets->items;
  if (grower->level_sets->count > UINT32_MAX) {
    esp_fail(grower->context, ESP_ERROR_MEMORY,
             "A round's level sets need more than 16 GB. Lower `max_depth`.");
  }
}

static void write_level_sets(void *data, int64_t task, int32_t thread) {
  (void)thread;
  const gbt_grower *grower = data;
  const gbt_growth *growth = &grower->growth;
  const gbt_expansion *expansion = &grower->expansions[task];
  for (const gbt_node *node = growth->nodes + expansion->first;
       node < growth->nodes + expansion->first + expansion->count; node++) {
    if (!gbt_has_level_set(&node->split)) continue;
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

static void choose(gbt_grower *grower) {
  const int64_t earlier_words = grower->level_sets->count;
  for (int32_t i = 0; i < grower->expansion_count; i++) {
    for (int32_t side = 0; grower->expansions[i].searched && side < grower->expansions[i].count;
         side++) {
      choose_split(grower, i, side);
    }
  }
  const int64_t words = grower->level_sets->count - earlier_words;
  if (words > 0 && esp_ok(grower->context)) {
    esp_parallel(grower->context, grower->expansion_count, 64.0 * (double)words, write_level_sets,
                 grower);
  }
  for (int32_t i = 0; i < grower->expansion_count; i++) {
    // The larger node first: its histogram saves more if the pool can keep only one.
    for (int32_t which = grower->expansions[i].count - 1; which >= 0; which--) {
      gbt_node *node = &grower->growth.nodes[gbt_expansion_node(&grower->expansions[i], which)];
      if (node->split.score > GBT_NO_SCORE && keeps_histogram(grower, node) &&
          grower->kept_count < grower->most_kept) {
        grower->kept_count++;
      } else {
        gbt_free_slot(grower, node);
      }
    }
  }
}

// A round ----------------------------------------------------------------------------------------

void gbt_prepare_trees(gbt_grower *grower, int32_t round, const gbt_exponents *exponents) {
  const gbt_growth *growth = &grower->growth;
  for (int32_t k = 0; k < growth->trees.count; k++, exponents += 2) {
    const gbt_scale scale = gbt_choose_scale(exponents, grower->groups->table->all_rows);
    const uint64_t key = gbt_tree_key(&growth->params, round, k);
    growth->tree_params[k] = gbt_make_tree_params(&growth->params, exponents, scale, key);
    grower->faults |= scale.faults;
    int32_t *ranks = growth->ranks + (int64_t)k * growth->feature_count;
    for (int32_t j = 0; j < growth->feature_count; j++) ranks[j] = gbt_draw_rank(growth, k, j);
  }
}

bool gbt_grow_trees(gbt_grower *grower, const gbt_pair *totals) {
  esp_context *context = grower->context;
  const int32_t count = grower->growth.trees.count;
  for (int32_t first = 0; first < count; first += grower->capacity.trees) {
    const int32_t trees = (int32_t)esp_min(grower->capacity.trees, count - first);
    gbt_start_trees(grower, totals, first, trees);
    while (grower->expansion_count > 0 && esp_poll(context, ESP_NO_PROGRESS) &&
           grower->partition(grower)) {
      gbt_search_nodes(grower);
      choose(grower);
      if (esp_ok(context)) gbt_plan_step(grower, first, trees);
    }
  }
  return esp_ok(context);
}

gbt_model gbt_round_trees(const gbt_grower *grower) {
  return (gbt_model){grower->growth.trees, grower->nodes->count, grower->level_sets->count};
}

gbt_grown gbt_collect_trees(gbt_grower *grower) {
  const gbt_grown grown = {.nodes = grower->growth.nodes,
                           .trees = grower->growth.trees,
                           .node_count = (int32_t)grower->nodes->count,
                           .faults = grower->faults,
                           .level_words = grower->level_sets->count};
  grower->nodes->count = grower->routes->count = grower->values->count = 0;
  grower->level_sets->count = grower->faults = 0;
  return grown;
}

// Memory -----------------------------------------------------------------------------------------

gbt_capacity gbt_plan_grower(const gbt_groups *groups, const gbt_booster *booster,
                             int64_t pool_bytes) {
  return gbt_plan_capacity(groups->table, &booster->params, gbt_grown_trees(booster), pool_bytes,
                           2 * (int64_t)sizeof(gbt_split) * groups->count);
}

void gbt_use_grower(gbt_grower *grower, const gbt_booster *booster) {
  grower->growth.params = booster->params;
  grower->growth.constraints = booster->constraints;
}

bool gbt_init_grower(esp_context *context, const gbt_groups *groups, const gbt_booster *booster,
                     int64_t pool_bytes, gbt_grower *grower) {
  const gbt_layout *layout = &groups->table->layout;
  const gbt_capacity capacity = gbt_plan_grower(groups, booster, pool_bytes);
  const int32_t trees = gbt_grown_trees(booster);
  grower->context = context;
  grower->groups = groups;
  grower->capacity = capacity;
  grower->growth = (gbt_growth){
      .features = layout->features,
      .feature_count = layout->count,
      .slot_bins = layout->bins,
      .pool =
          gbt_new_histogram(context, (int64_t)capacity.slots * layout->bins, capacity.counts_rows),
      .tree_params = ESP_NEW(context, gbt_tree_params, trees),
      .ranks = ESP_NEW(context, int32_t, (int64_t)trees * layout->count),
      .trees = {.roots = ESP_NEW(context, int32_t, trees), .count = trees, .outputs = trees}};
  grower->expansions = ESP_NEW(context, gbt_expansion, capacity.batch);
  grower->nodes = esp_vector_new(context, sizeof(gbt_node));
  grower->routes = esp_vector_new(context, sizeof(gbt_route));
  grower->values = esp_vector_new(context, sizeof(double));
  grower->level_sets = esp_vector_new(context, sizeof(uint32_t));
  grower->open = esp_vector_new(context, sizeof(int32_t));
  grower->leaves = ESP_NEW(context, int32_t, trees);
  grower->free_slots = ESP_NEW(context, int32_t, capacity.slots);
  grower->best = ESP_NEW(context, gbt_split, 2 * (int64_t)capacity.batch * groups->count);
  grower->bars = ESP_NEW(context, uint64_t, 2 * (int64_t)capacity.batch);
  grower->scratch = ESP_NEW(context, thread_scratch, context->threads);
  for (int32_t thread = 0; grower->scratch && thread < context->threads; thread++) {
    thread_scratch *scratch = &grower->scratch[thread];
    scratch->search = gbt_new_search_scratch(context, layout);
    for (int32_t which = 0; which < 2; which++) {
      scratch->histograms[which] =
          gbt_new_histogram(context, esp_min(layout->bins, GBT_GROUP_BINS), capacity.counts_rows);
    }
  }
  gbt_use_grower(grower, booster);
  return esp_ok(context);
}
