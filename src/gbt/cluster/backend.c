// A CPU engine without rows, whose sums come from the workers.
#include "gbt/cluster/caller.h"
#include "gbt/cpu/state.h"

// The rows of a expansion's nodes are not known until the workers reply. So where one histogram is
// enough, it is that of the node with the smaller hessian, which is nearly always the one with
// fewer rows.
static gbt_order make_order(const gbt_cpu *cpu, const gbt_expansion *expansion) {
  const gbt_node *nodes = cpu->growth.nodes + expansion->first;
  gbt_order order = {expansion->route,  nodes[0].parent,  expansion->first,
                     expansion->output, expansion->depth, {0}};
  if (expansion->subtract) {
    order.summed[nodes[1].sum.h < nodes[0].sum.h] = true;
  } else {
    for (int32_t side = 0; side < gbt_summed_nodes(expansion); side++) order.summed[side] = true;
  }
  if (expansion->route.test != GBT_LEVEL_BITS) return order;
  esp_vector *level_sets = cpu->task->cluster->level_sets;
  const int32_t feature = cpu->growth.nodes[order.parent].split.feature;
  const int32_t words = gbt_level_words(cpu->growth.features[feature].bins);
  order.route.operand = (uint32_t)level_sets->count;
  uint32_t *set = esp_vector_grow(cpu->context, level_sets, words);
  if (set)
    memcpy(set, cpu->growth.trees.level_sets + expansion->route.operand,
           (size_t)words * sizeof *set);
  return order;
}

// Stores the histogram of one side in the slot where the search expects it. If the wrong side was
// summed, the smaller node's is the parent's minus that.
static void store(const gbt_growth *growth, const gbt_expansion *expansion, int32_t side,
                  gbt_histogram from) {
  const int32_t which = gbt_expansion_node(expansion, 0) != expansion->first + side;
  const size_t bins = (size_t)growth->slot_bins;
  const bool counted = growth->pool.counts && from.counts;
  if (which == 0 || !expansion->subtract) {
    const gbt_histogram to = gbt_slot(growth, expansion->slots[which], 0);
    memcpy(to.sums, from.sums, bins * sizeof *to.sums);
    if (counted) memcpy(to.counts, from.counts, bins * sizeof *to.counts);
    return;
  }
  const gbt_histogram to = gbt_slot(growth, expansion->slots[0], 0);
  const gbt_histogram parent = gbt_slot(growth, expansion->slots[1], 0);
  for (size_t bin = 0; bin < bins; bin++) {
    to.sums[bin] = gbt_subtract(parent.sums[bin], from.sums[bin]);
    if (counted) to.counts[bin] = parent.counts[bin] - from.counts[bin];
  }
}

// Room for the orders of the next request. NULL on failure.
static gbt_order *start_orders(const gbt_cpu *cpu, int32_t count) {
  const gbt_cluster *cluster = cpu->task->cluster;
  cluster->orders->count = cluster->level_sets->count = 0;
  return esp_vector_grow(cpu->context, cluster->orders, count);
}

static gbt_histogram_reply lay_out_reply(const gbt_cpu *cpu) {
  const esp_vector *orders = cpu->task->cluster->orders;
  return gbt_lay_out_reply(orders->items, (int32_t)orders->count, cpu->growth.slot_bins,
                           cpu->capacity.counts_rows);
}

// Adds the orders to the next message. Returns the bytes of their reply.
static int64_t request_histograms(const gbt_cpu *cpu) {
  gbt_cluster *cluster = cpu->task->cluster;
  const int32_t count = (int32_t)cluster->orders->count;
  const int64_t level_words = cluster->level_sets->count;
  gbt_cluster_request(cluster, (gbt_request){GBT_ASK_HISTOGRAMS, 0, count, level_words});
  gbt_cluster_put(cluster, cluster->orders->items, count, sizeof(gbt_order));
  gbt_cluster_put(cluster, cluster->level_sets->items, level_words, sizeof(uint32_t));
  return lay_out_reply(cpu).end * (int64_t)sizeof(uint64_t);
}

// A round's first expansions are known before their totals, so one round trip fetches both.
static int64_t request_first_roots(const gbt_cpu *cpu) {
  gbt_order *orders = start_orders(cpu, cpu->capacity.trees);
  if (!orders) return 0;
  for (int32_t k = 0; k < cpu->capacity.trees; k++) {
    orders[k] = (gbt_order){gbt_leaf_route(k), GBT_NONE, k, k, 0, {true, false}};
  }
  return request_histograms(cpu);
}

static bool ask_for_jobs(const gbt_cpu *cpu) {
  gbt_order *orders = start_orders(cpu, cpu->expansion_count);
  if (!orders) return false;
  for (int32_t i = 0; i < cpu->expansion_count; i++)
    orders[i] = make_order(cpu, &cpu->expansions[i]);
  return gbt_cluster_ask(cpu->task->cluster, request_histograms(cpu), false) != NULL;
}

bool gbt_cluster_fill_jobs(gbt_cpu *cpu) {
  const bool first_roots = cpu->expansions[0].first == 0;
  if (!first_roots && !ask_for_jobs(cpu)) return false;
  const gbt_cluster *cluster = cpu->task->cluster;
  const gbt_growth *growth = &cpu->growth;
  const gbt_order *orders = cluster->orders->items;
  const gbt_histogram_reply parts = lay_out_reply(cpu);
  uint64_t *reply = (uint64_t *)cluster->reply->items + cluster->reply->count - parts.end;
  gbt_histogram next = gbt_histograms_in(reply, parts);
  for (int32_t i = 0; i < cpu->expansion_count; i++) {
    gbt_expansion *expansion = &cpu->expansions[i];
    memcpy(expansion->rows, reply + i, sizeof expansion->rows);
    gbt_fill_nodes(growth, expansion);
    for (int32_t side = 0; side < 2; side++) {
      if (!orders[i].summed[side]) continue;
      if (expansion->searched) store(growth, expansion, side, next);
      next = gbt_histogram_at(next, growth->slot_bins);
    }
  }
  return true;
}

bool gbt_cluster_sample(const gbt_cpu *cpu, gbt_stage stage, const void *before, void *after) {
  gbt_cluster *cluster = cpu->task->cluster;
  const int32_t outputs = cpu->task->objective.outputs;
  gbt_cluster_request(cluster, (gbt_request){.kind = GBT_ASK_SAMPLE, .step = (int32_t)stage});
  if (before) gbt_cluster_put(cluster, before, gbt_stage_bytes(stage - 1, outputs), 1);
  const int64_t bytes = gbt_stage_bytes(stage, outputs);
  const int64_t root_bytes = stage == GBT_QUANTISE ? request_first_roots(cpu) : 0;
  const void *counts = gbt_cluster_ask(cluster, bytes + root_bytes, false);
  if (!counts) return false;
  memcpy(after, counts, (size_t)bytes);
  // A exponents's top is the one figure that is not a sum.
  for (int32_t k = 0; (stage == GBT_COUNT_EXPONENTS || stage == GBT_DRAW) && k < 2 * outputs; k++) {
    gbt_exponents *exponents = (gbt_exponents *)after + k;
    exponents->top = GBT_EXPONENTS - 1;
    while (exponents->top > 0 && exponents->counts[exponents->top] == 0) exponents->top--;
  }
  return true;
}

// The workers hear of it with the next request.
static bool advance(gbt_engine *engine) {
  const gbt_cpu *cpu = (gbt_cpu *)engine;
  gbt_cluster *cluster = cpu->task->cluster;
  gbt_cluster_put_trees(cluster, &cpu->growth, (int32_t)cpu->nodes->count);
  gbt_cluster_request(cluster, (gbt_request){.kind = GBT_ASK_ADVANCE});
  return cluster->local.advance(engine);
}

static bool measure(gbt_engine *engine) {
  const gbt_task *task = ((gbt_cpu *)engine)->task;
  return gbt_cluster_measure(task->cluster, task->watch.metric_count) != NULL;
}

static bool collect(gbt_engine *engine, gbt_grown *grown) {
  const gbt_cluster *cluster = ((gbt_cpu *)engine)->task->cluster;
  if (!cluster->local.collect(engine, grown)) return false;
  grown->metric_sums = (const esp_sum *)cluster->reply->items + 1;
  return true;
}

gbt_engine *gbt_cluster_engine(esp_context *context, const gbt_task *task) {
  gbt_engine *engine = gbt_cpu_engine(context, task);
  if (!engine) return NULL;
  gbt_cpu *cpu = (gbt_cpu *)engine;
  cpu->bins_in_pool = true;
  // However small a node, subtracting spares the exchange of a histogram.
  cpu->least_kept_rows = 0;
  gbt_cluster *cluster = task->cluster;
  cluster->local = *engine;
  engine->advance = advance;
  engine->collect = collect;
  // Separate rows stay with the caller, where any metric can be measured.
  engine->measure = task->watch.separate ? NULL : measure;
  gbt_cluster_request(cluster, (gbt_request){.kind = GBT_ASK_START});
  gbt_cluster_put(cluster, task->base_scores, task->objective.outputs, sizeof(double));
  return esp_ok(context) ? engine : NULL;
}
