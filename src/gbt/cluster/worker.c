#include "gbt/cluster/worker.h"

#include "gbt/base_score.h"
#include "gbt/shard.h"
#include "gbt/trainer.h"
#include "gbt/tree/refit.h"

struct gbt_worker {
  esp_context *context;
  gbt_task *task;
  gbt_engine *engine; // NULL until the base links are known
  const gbt_shard_steps *steps;
  gbt_host_refit *refit;
  const esp_resource *before_refit; // NULL unless a refit holds memory

  esp_vector *message, *reply, *packed;
  uint64_t *unread;
  gbt_round_trees round; // in the message

  esp_sum watched_weight;
  int32_t sampled_rows;
  esp_vector *ranges; // of the round's nodes, by the caller's numbers
  esp_vector *expansions, *histogram_tasks;
};

gbt_worker *gbt_worker_new(esp_context *context, gbt_task *task) {
  gbt_worker *worker = ESP_NEW(context, gbt_worker, 1);
  if (!worker) return NULL;
  *worker = (gbt_worker){.context = context,
                         .task = task,
                         .steps = &gbt_cpu_shard_steps,
                         .watched_weight = gbt_sum_weights(&task->watch.outcome),
                         .message = esp_vector_new(context, sizeof(uint64_t)),
                         .reply = esp_vector_new(context, sizeof(uint64_t)),
                         .packed = esp_vector_new(context, 1),
                         .ranges = esp_vector_new(context, sizeof(gbt_range)),
                         .expansions = esp_vector_new(context, sizeof(gbt_expansion)),
                         .histogram_tasks = esp_vector_new(context, sizeof(gbt_range))};
#ifdef ESP_CUDA
  if (context->device != ESP_CPU) worker->steps = &gbt_cuda_shard_steps;
#endif
  if (gbt_refits(task->objective.loss)) worker->refit = gbt_host_refit_new(context, task);
  return esp_ok(context) ? worker : NULL;
}

static void *take(gbt_worker *worker, int64_t count, size_t size) {
  void *items = worker->unread;
  worker->unread += gbt_wire_words(count * (int64_t)size);
  return items;
}

static void *add_reply(gbt_worker *worker, int64_t count, size_t size) {
  return gbt_wire_zeros(worker->context, worker->reply, gbt_wire_words(count * (int64_t)size));
}

static bool sum_for_constant(gbt_worker *worker, gbt_request request) {
  const double *links = take(worker, worker->task->objective.outputs, sizeof *links);
  esp_sum *sums = add_reply(worker, request.count, sizeof *sums);
  return sums &&
         gbt_constant_sums(worker->context, worker->task, request.step, links, request.count, sums);
}

static void end_refit(gbt_worker *worker) {
  if (worker->before_refit) esp_release_to(worker->context, worker->before_refit);
  worker->before_refit = NULL;
}

static bool start(gbt_worker *worker) {
  end_refit(worker);
  worker->task->base_scores = take(worker, worker->task->objective.outputs, sizeof(double));
  worker->engine = gbt_start_engine(worker->context, worker->task);
  return worker->engine != NULL;
}

static bool sample(gbt_worker *worker, gbt_stage stage) {
  const int32_t outputs = worker->task->objective.outputs;
  const bool first = stage == gbt_first_stage(&worker->task->params);
  const void *before = first ? NULL : take(worker, gbt_stage_bytes(stage - 1, outputs), 1);
  void *after = add_reply(worker, gbt_stage_bytes(stage, outputs), 1);
  if (!after || (first && !worker->engine->derive(worker->engine)) ||
      !worker->steps->sample(worker->engine, stage, before, after)) {
    return false;
  }
  if (stage == GBT_QUANTISE) worker->sampled_rows = (int32_t)((gbt_pair *)after)[outputs].g;
  return true;
}

// The orders of a batch are all of roots, or all of splits.
static bool divide(gbt_worker *worker, const gbt_order *orders, int32_t count,
                   const gbt_round_trees *sets) {
  esp_context *context = worker->context;
  worker->expansions->count = 0;
  gbt_expansion *expansions = esp_vector_grow(context, worker->expansions, count);
  // The caller numbers new nodes in the order of the expansions.
  esp_vector_grow(context, worker->ranges,
                  esp_max(0, orders[count - 1].first + 2 - worker->ranges->count));
  if (!esp_ok(context)) return false;
  gbt_range *ranges = worker->ranges->items;
  const bool roots = orders[0].parent == GBT_NONE;
  for (int32_t i = 0; i < count; i++) {
    const gbt_order order = orders[i];
    expansions[i] = (gbt_expansion){.route = order.route,
                                    .count = 2,
                                    .output = order.output,
                                    .depth = order.depth,
                                    .begin = roots ? 0 : ranges[order.parent].begin,
                                    .total_rows = roots ? 0 : ranges[order.parent].rows,
                                    .rows = {roots ? worker->sampled_rows : 0, 0},
                                    .searched = order.summed[0] || order.summed[1]};
  }
  if (!roots && !worker->steps->divide(worker->engine, expansions, count, sets)) return false;
  for (int32_t i = 0; i < count; i++) {
    const gbt_expansion expansion = expansions[i];
    for (int32_t side = 0; side < (roots ? 1 : 2); side++) {
      ranges[orders[i].first + side] =
          (gbt_range){expansion.output, expansion.depth, expansion.begin + side * expansion.rows[0],
                      expansion.rows[side]};
    }
  }
  return true;
}

static bool sum(gbt_worker *worker, const gbt_order *orders, int32_t count, gbt_histogram to) {
  esp_vector *histogram_tasks = worker->histogram_tasks;
  histogram_tasks->count = 0;
  for (int32_t i = 0; i < 2 * count; i++) {
    if (!orders[i / 2].summed[i % 2]) continue;
    gbt_range *task = esp_vector_grow(worker->context, histogram_tasks, 1);
    if (!task) return false;
    *task = ((const gbt_range *)worker->ranges->items)[orders[i / 2].first + i % 2];
  }
  const int64_t batch = worker->steps->capacity(worker->engine)->batch;
  for (int64_t done = 0; done < histogram_tasks->count; done += batch) {
    if (!worker->steps->sum(worker->engine, (const gbt_range *)histogram_tasks->items + done,
                            (int32_t)esp_min(batch, histogram_tasks->count - done),
                            gbt_histogram_at(to, done * worker->task->layout.bins))) {
      return false;
    }
  }
  return true;
}

static bool fill_histograms(gbt_worker *worker, gbt_request request) {
  const gbt_order *orders = take(worker, request.count, sizeof *orders);
  const gbt_round_trees sets = {.trees.level_sets =
                                    take(worker, request.level_words, sizeof(uint32_t)),
                                .level_words = request.level_words};
  const gbt_capacity *capacity = worker->steps->capacity(worker->engine);
  const gbt_histogram_reply parts =
      gbt_lay_out_reply(orders, request.count, worker->task->layout.bins, capacity->counts_rows);
  uint64_t *reply = add_reply(worker, parts.end, sizeof *reply);
  if (!reply) return false;
  for (int32_t done = 0; done < request.count; done += capacity->batch) {
    const int32_t count = (int32_t)esp_min(capacity->batch, request.count - done);
    if (!divide(worker, orders + done, count, &sets)) return false;
    const gbt_expansion *expansions = worker->expansions->items;
    for (int32_t i = 0; i < count; i++)
      memcpy(reply + done + i, expansions[i].rows, sizeof expansions[i].rows);
  }
  return sum(worker, orders, request.count, gbt_histograms_in(reply, parts));
}

static bool read_trees(gbt_worker *worker, gbt_request request) {
  gbt_trees *trees = &worker->round.trees;
  worker->round.nodes = request.count;
  worker->round.level_words = request.level_words;
  trees->count = trees->outputs = worker->task->objective.outputs;
  trees->roots = take(worker, trees->count, sizeof *trees->roots);
  trees->routes = take(worker, request.count, sizeof *trees->routes);
  trees->values = take(worker, request.count, sizeof *trees->values);
  trees->level_sets = take(worker, request.level_words, sizeof *trees->level_sets);
  return true;
}

// Before the first round, the links are the offsets. They may be NULL.
static const double *current_links(const gbt_worker *worker) {
  return worker->engine ? worker->engine->scores(worker->engine, false)
                        : worker->task->outcome.offsets;
}

static bool tally_for_refit(gbt_worker *worker, gbt_request request) {
  const gbt_refit_node *nodes = take(worker, request.count, sizeof *nodes);
  if (request.step == 0) {
    end_refit(worker);
    const double *links = current_links(worker);
    worker->before_refit = esp_mark(worker->context);
    const gbt_trees *trees = worker->engine ? &worker->round.trees : NULL;
    if (!esp_ok(worker->context) || !gbt_refit_start(worker->refit, trees, links, request.count)) {
      return false;
    }
  }
  const gbt_refit *refit = gbt_refit_tally(worker->refit, request.step, nodes);
  int64_t *totals = add_reply(worker, refit->bins, sizeof *totals);
  if (totals) memcpy(totals, refit->totals, (size_t)refit->bins * sizeof *totals);
  return totals != NULL;
}

static bool measure(gbt_worker *worker) {
  const gbt_watch *watch = &worker->task->watch;
  const double *links = current_links(worker);
  esp_sum *sums = add_reply(worker, 1 + watch->metric_count, sizeof *sums);
  if (!sums) return false;
  sums[0] = worker->watched_weight;
  for (int32_t k = 0; links && k < watch->metric_count && esp_ok(worker->context); k++) {
    const gbt_gauge gauge = {.metric = watch->metrics[k],
                             .objective = &worker->task->objective,
                             .outcome = &watch->outcome};
    gbt_sum_terms(worker->context, &gauge, links, &sums[1 + k]);
  }
  return esp_ok(worker->context);
}

static bool carry_out(gbt_worker *worker, gbt_request request) {
  switch (request.kind) {
  case GBT_ASK_CONSTANT:
    return sum_for_constant(worker, request);
  case GBT_ASK_START:
    return start(worker);
  case GBT_ASK_TREES:
    return read_trees(worker, request);
  case GBT_ASK_REFIT:
    return tally_for_refit(worker, request);
  case GBT_ASK_MEASURE:
    return measure(worker);
  default:
    break;
  }
  if (!worker->engine) {
    return esp_fail(worker->context, ESP_ERROR_INTERNAL, "The worker missed the start of the fit.");
  }
  if (request.kind == GBT_ASK_SAMPLE) return sample(worker, (gbt_stage)request.step);
  if (request.kind == GBT_ASK_HISTOGRAMS) return fill_histograms(worker, request);
  return worker->steps->advance(worker->engine, &worker->round);
}

static void carry_out_message(void *data) {
  gbt_worker *worker = data;
  worker->unread = worker->message->items;
  const uint64_t *const end = worker->unread + worker->message->count;
  while (worker->unread < end) {
    if (!carry_out(worker, *(const gbt_request *)take(worker, 1, sizeof(gbt_request)))) return;
  }
}

bool gbt_worker_serve(gbt_worker *worker, gbt_packed message, gbt_packed *reply) {
  esp_context *context = worker->context;
  const int64_t count = gbt_wire_count(message);
  worker->message->count = worker->reply->count = 0;
  if (count <= 0 || !gbt_wire_zeros(context, worker->message, count) ||
      !gbt_wire_merge(message, false, worker->message)) {
    return esp_fail(context, ESP_ERROR_INTERNAL, "The caller's message has the wrong size.");
  }
  carry_out_message(worker);
  *reply = gbt_wire_pack(context, worker->reply, worker->packed);
  return esp_ok(context);
}
