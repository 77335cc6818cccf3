// A CPU engine without rows, whose sums come from the workers.
#include "gbt/cluster/caller.h"
#include "gbt/cpu/state.h"

// The rows of a job's nodes are not known until the workers reply. So where one histogram is
// enough, it is that of the node with the smaller hessian, which is nearly always the one with
// fewer rows.
static gbt_order make_order(const gbt_cpu *cpu, const gbt_job *job) {
  const gbt_node *nodes = cpu->growth.nodes + job->first;
  gbt_order order = {job->route, nodes[0].parent, job->first, job->output, job->depth, {0}};
  if (job->subtract) {
    order.summed[nodes[1].sum.h < nodes[0].sum.h] = true;
  } else {
    for (int32_t side = 0; side < gbt_summed_nodes(job); side++) order.summed[side] = true;
  }
  if (job->route.test != GBT_LEVEL_BITS) return order;
  esp_vector *level_sets = cpu->task->cluster->level_sets;
  const int32_t feature = cpu->growth.nodes[order.parent].split.feature;
  const int32_t words = gbt_level_words(cpu->growth.features[feature].bins);
  order.route.cut = (uint32_t)level_sets->count;
  uint32_t *set = esp_vector_grow(cpu->context, level_sets, words);
  if (set) memcpy(set, cpu->growth.trees.level_sets + job->route.cut, (size_t)words * sizeof *set);
  return order;
}

// Stores the histogram of one side in the slot where the search expects it. If the wrong side was
// summed, the smaller node's is the parent's minus that.
static void store(const gbt_growth *growth, const gbt_job *job, int32_t side, gbt_histogram from) {
  const int32_t which = gbt_job_node(job, 0) != job->first + side;
  const size_t bins = (size_t)growth->slot_bins;
  const bool counted = growth->pool.counts && from.counts;
  if (which == 0 || !job->subtract) {
    const gbt_histogram to = gbt_slot(growth, job->slots[which], 0);
    memcpy(to.sums, from.sums, bins * sizeof *to.sums);
    if (counted) memcpy(to.counts, from.counts, bins * sizeof *to.counts);
    return;
  }
  const gbt_histogram to = gbt_slot(growth, job->slots[0], 0);
  const gbt_histogram parent = gbt_slot(growth, job->slots[1], 0);
  for (size_t bin = 0; bin < bins; bin++) {
    to.sums[bin] = gbt_subtract(parent.sums[bin], from.sums[bin]);
    if (counted) to.counts[bin] = parent.counts[bin] - from.counts[bin];
  }
}

bool gbt_cluster_fill_jobs(gbt_cpu *cpu) {
  gbt_cluster *cluster = cpu->task->cluster;
  const gbt_growth *growth = &cpu->growth;
  const int32_t count = cpu->job_count;
  cluster->orders->count = cluster->level_sets->count = 0;
  gbt_order *orders = esp_vector_grow(cpu->context, cluster->orders, count);
  if (!orders) return false;
  for (int32_t i = 0; i < count; i++) orders[i] = make_order(cpu, &cpu->jobs[i]);
  const int64_t level_words = cluster->level_sets->count;
  gbt_cluster_request(cluster, (gbt_request){GBT_ASK_LEVEL, 0, count, level_words});
  gbt_cluster_put(cluster, orders, count, sizeof *orders);
  gbt_cluster_put(cluster, cluster->level_sets->items, level_words, sizeof(uint32_t));

  const gbt_level_reply parts =
      gbt_lay_out_level(orders, count, growth->slot_bins, cpu->capacity.counts_rows);
  if (!gbt_cluster_ask(cluster, parts.end * (int64_t)sizeof(uint64_t), false)) return false;
  uint64_t *reply = cluster->reply->items;
  gbt_histogram next = gbt_level_histograms(reply, parts);
  for (int32_t i = 0; i < count; i++) {
    gbt_job *job = &cpu->jobs[i];
    memcpy(job->rows, reply + i, sizeof job->rows);
    gbt_fill_nodes(growth, job);
    for (int32_t side = 0; side < 2; side++) {
      if (!orders[i].summed[side]) continue;
      store(growth, job, side, next);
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
  if (!gbt_cluster_ask_into(cluster, after, gbt_stage_bytes(stage, outputs), false)) return false;
  // A census's top is the one figure that is not a sum.
  for (int32_t k = 0; (stage == GBT_WEIGH || stage == GBT_DRAW) && k < 2 * outputs; k++) {
    gbt_census *census = (gbt_census *)after + k;
    census->top = GBT_EXPONENTS - 1;
    while (census->top > 0 && census->counts[census->top] == 0) census->top--;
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
  cpu->crew = esp_crew_new(context);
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
  gbt_cluster_put(cluster, task->base_links, task->objective.outputs, sizeof(double));
  return esp_ok(context) ? engine : NULL;
}
