// The engine's operations on a card. Trees pile up in a log there, and the host collects many
// rounds of them at a time.
#include <initializer_list>

#include "cuda/graph.cuh"
#include "gbt/cuda/evaluate.cuh"
#include "gbt/cuda/gradient.cuh"

namespace {

constexpr int64_t LOG_BYTES = 32 << 20, MOST_ROUNDS_HELD = 512, MOST_LEVEL_WORDS = 1 << 28;
constexpr int64_t MOST_RECORDED_STEPS = 256;
constexpr int32_t STEPS_PER_POLL = 8;

struct Trainer : Engine {
  const Graph *growing; // NULL where the number of steps is not known in advance
  esp_vector *nodes, *routes, *values, *level_sets, *metric_sums, *scores;
  Watch watch;
  gbt_cox cox;
  Ranking ranking;
  gbt_refit refit;
};

Trainer &trainer_of(gbt_engine *operations) {
  return *static_cast<Trainer *>(reinterpret_cast<Engine *>(operations));
}

void search_and_plan(const Engine &engine, int32_t first_output, int32_t trees) {
  gbt_cuda_sum_slices(engine);
  gbt_cuda_sum_bands(engine);
  gbt_cuda_search_sorted(engine);
  gbt_cuda_search(engine);
  gbt_cuda_choose(engine, first_output, trees);
}

// Enough for any tree, if the capacity is one_batch_a_depth.
int64_t most_steps(const State &state) {
  const gbt_params &params = state.growth.params;
  const int64_t splits = state.capacity.tree_leaves - 1;
  return params.max_leaves > 0 ? splits : esp_min(params.max_depth, splits);
}

// The children of the last step cannot split, so they need only their rows counted.
void queue_growth(const Engine &engine) {
  const int32_t trees = engine.state.objective.outputs;
  gbt_cuda_sample(engine);
  gbt_cuda_start_trees(engine, 0, trees);
  for (int64_t step = 0; step < most_steps(engine.state); step++) {
    search_and_plan(engine, 0, trees);
    gbt_cuda_partition(engine);
  }
}

bool grow_until_done(const Engine &engine, int32_t first_output, int32_t trees) {
  gbt_cuda_start_trees(engine, first_output, trees);
  int64_t cursor = 0;
  do {
    for (int32_t step = 0; step < STEPS_PER_POLL; step++) {
      search_and_plan(engine, first_output, trees);
      gbt_cuda_partition(engine);
    }
  } while (engine.gpu.download(&cursor, engine.state.expansions.cursor, 1) && cursor != 0 &&
           esp_poll(engine.gpu.context, ESP_NO_PROGRESS));
  return engine.gpu.ok();
}

bool derive(gbt_engine *operations) {
  const Trainer &trainer = trainer_of(operations);
  const State &state = trainer.state;
  if (gbt_skips_rows(trainer.task)) trainer.gpu.zero(state.gradients, state.data.rows);
  if (state.objective.loss == GBT_COX) {
    gbt_cuda_derive_cox(trainer, trainer.cox);
  } else if (state.objective.loss == GBT_LAMBDARANK) {
    gbt_cuda_derive_ranking(trainer, trainer.ranking);
  } else {
    gbt_cuda_derive(trainer);
  }
  return trainer.gpu.ok();
}

bool take(gbt_engine *operations, const gbt_gradient *gradients) {
  const Trainer &trainer = trainer_of(operations);
  const State &state = trainer.state;
  return trainer.gpu.upload(state.gradients, gradients, state.objective.outputs * state.data.rows);
}

bool refit(gbt_engine *operations) {
  const Trainer &trainer = trainer_of(operations);
  gbt_cuda_refit(trainer, trainer.refit);
  return trainer.gpu.ok();
}

bool grow(gbt_engine *operations) {
  const Trainer &trainer = trainer_of(operations);
  if (trainer.growing) return trainer.growing->replay(trainer.gpu);
  gbt_cuda_sample(trainer);
  const int32_t outputs = trainer.state.objective.outputs, together = trainer.state.capacity.trees;
  for (int32_t first = 0; first < outputs; first += together) {
    if (!grow_until_done(trainer, first, static_cast<int32_t>(esp_min(together, outputs - first))))
      return false;
  }
  return true;
}

bool advance(gbt_engine *operations) {
  const Trainer &trainer = trainer_of(operations);
  gbt_cuda_add_trees(trainer.gpu, trainer.state.growth.trees, trainer.state.data,
                     trainer.state.scores);
  if (trainer.task->watch.separate) {
    gbt_cuda_add_trees(trainer.gpu, trainer.state.growth.trees, trainer.watch.data,
                       trainer.watch.scores);
  }
  return trainer.gpu.ok();
}

bool measure(gbt_engine *operations) {
  Trainer &trainer = trainer_of(operations);
  gbt_cuda_measure(trainer, trainer.watch);
  return trainer.gpu.ok();
}

template <class T>
T *fetch(const Gpu &gpu, esp_vector *vector, const T *device, int64_t count) {
  vector->count = 0;
  T *host = count > 0 ? static_cast<T *>(esp_vector_grow(gpu.context, vector, count)) : nullptr;
  if (host) gpu.download(host, device, count);
  return host;
}

const double *scores(gbt_engine *operations, bool separate) {
  const Trainer &trainer = trainer_of(operations);
  const int64_t rows = separate ? trainer.watch.data.rows : trainer.state.data.rows;
  return fetch(trainer.gpu, trainer.scores, separate ? trainer.watch.scores : trainer.state.scores,
               rows * trainer.state.objective.outputs);
}

const esp_sum *collect_metrics(Trainer &trainer) {
  Watch &watch = trainer.watch;
  const int64_t count = int64_t{watch.rounds} * trainer.task->watch.metric_count;
  const esp_sum *sums = fetch(trainer.gpu, trainer.metric_sums, watch.sums, count);
  if (sums) trainer.gpu.zero(watch.sums, count);
  watch.rounds = 0;
  return sums;
}

bool collect(gbt_engine *operations, gbt_grown *grown) {
  Trainer &trainer = trainer_of(operations);
  const Gpu &gpu = trainer.gpu;
  const gbt_growth &growth = trainer.state.growth;
  GrownCounts counts;
  if (!gpu.download(&counts, trainer.state.grown, 1)) return false;
  if (counts.level_words > trainer.state.level_word_room) {
    return esp_fail(gpu.context, ESP_ERROR_GPU_MEMORY,
                    "A round's level sets need more than 1 GB on the GPU. Lower `max_depth`.");
  }
  *grown = {fetch(gpu, trainer.nodes, growth.nodes, counts.nodes),
            {},
            counts.nodes,
            counts.faults,
            collect_metrics(trainer)};
  grown->trees.routes = fetch(gpu, trainer.routes, growth.trees.routes, counts.nodes);
  grown->trees.values = fetch(gpu, trainer.values, growth.trees.values, counts.nodes);
  grown->trees.level_sets =
      fetch(gpu, trainer.level_sets, growth.trees.level_sets, counts.level_words);
  return gpu.zero(trainer.state.grown, 1);
}

void lay_out_log(Engine &engine, Arena &arena) {
  State &state = engine.state;
  const gbt_layout &layout = engine.task->layout;
  int64_t set_words = 0;
  for (int32_t j = 0; j < layout.count; j++) {
    if (layout.features[j].categorical)
      set_words = esp_max(set_words, gbt_level_words(layout.features[j].bins));
  }
  const int64_t outputs = state.objective.outputs, nodes = 2 * state.capacity.tree_leaves * outputs;
  const int64_t node_bytes = sizeof(gbt_node) + sizeof(gbt_route) + sizeof(double) + 4 * set_words;
  const int64_t rounds = esp_max(1, esp_min(LOG_BYTES / node_bytes / nodes, MOST_ROUNDS_HELD));
  engine.operations.most_rounds_held = static_cast<int32_t>(rounds);
  state.level_word_room = esp_min(rounds * nodes * set_words, MOST_LEVEL_WORDS);
  state.grown = arena.zeroed<GrownCounts>(1);
  // Zeroed, since their padding is downloaded too.
  state.growth.nodes = arena.zeroed<gbt_node>(rounds * nodes);
  state.growth.trees = {arena.take<gbt_route>(rounds * nodes),
                        arena.take<double>(rounds * nodes),
                        arena.take<uint32_t>(state.level_word_room),
                        arena.take<int32_t>(outputs),
                        state.objective.outputs,
                        state.objective.outputs};
}

void lay_out_task(Engine &engine, Arena &arena) {
  State &state = engine.state;
  const gbt_task &task = *engine.task;
  const int64_t rows = task.data.rows, features = task.layout.count;
  const gbt_constraints &constraints = task.constraints;
  state.data = gbt_cuda_clone_data(arena, &task.layout, &task.data);
  state.order = arena.clone(task.layout.order, features);
  state.outcome = gbt_cuda_clone_outcome(arena, task.objective, task.outcome);
  state.objective.shapes = arena.clone(task.objective.shapes, task.objective.outputs);
  state.growth.features = state.data.features;
  state.growth.constraints = {
      arena.clone(constraints.monotone, features),
      arena.clone(constraints.interactions, features * constraints.interaction_words),
      constraints.interaction_words};
  state.scores = arena.take<double>(rows * task.objective.outputs);
  state.gradients = arena.take<gbt_gradient>(rows * task.objective.outputs);
}

__global__ void add_constants(const double *constants, int32_t outputs, int64_t rows, bool offset,
                              double *scores) {
  for (int64_t i = grid_thread(); i < rows * outputs; i += grid_threads()) {
    scores[i] = offset ? constants[i / rows] + scores[i] : constants[i / rows];
  }
}

// `outcome` is in the host's memory.
void start_scores(const Engine &engine, const double *constants, const gbt_outcome &outcome,
                  double *scores) {
  const Gpu &gpu = engine.gpu;
  const int32_t outputs = engine.state.objective.outputs;
  if (outcome.offsets) gpu.upload(scores, outcome.offsets, outcome.rows * outputs);
  gpu.launch(add_constants, {gpu.blocks_for(outcome.rows, 256), 256}, constants, outputs,
             outcome.rows, outcome.offsets != nullptr, scores);
}

} // namespace

gbt_engine *gbt_cuda_engine(esp_context *context, const gbt_task *task) {
  Trainer *trainer = ESP_NEW(context, Trainer, 1);
  if (!trainer || !trainer->gpu.open(context)) return nullptr;
  const Gpu &gpu = trainer->gpu;
  State &state = trainer->state;
  trainer->operations = {derive, take, grow, refit, advance, measure, scores, collect, 1};
  trainer->task = task;
  trainer->nodes = esp_vector_new(context, sizeof(gbt_node));
  trainer->routes = esp_vector_new(context, sizeof(gbt_route));
  trainer->values = esp_vector_new(context, sizeof(double));
  trainer->level_sets = esp_vector_new(context, sizeof(uint32_t));
  trainer->metric_sums = esp_vector_new(context, sizeof(esp_sum));
  trainer->scores = esp_vector_new(context, sizeof(double));
  state.objective = task->objective;
  state.capacity = gbt_plan_capacity(task, 0);
  state.growth.params = task->params;
  state.growth.feature_count = task->layout.count;
  state.growth.slot_bins = task->layout.bins;

  const double *base_scores = nullptr;
  const auto lay_out = [&](Arena &arena) {
    for (const auto step : {lay_out_task, lay_out_log, gbt_cuda_lay_out_sample,
                            gbt_cuda_lay_out_plan, gbt_cuda_lay_out_slices, gbt_cuda_lay_out_bands,
                            gbt_cuda_lay_out_sorted_search, gbt_cuda_lay_out_search}) {
      step(*trainer, arena);
    }
    gbt_cuda_lay_out_watch(*trainer, trainer->watch, arena);
    trainer->cox = gbt_cuda_lay_out_cox(*trainer, arena);
    trainer->ranking = gbt_cuda_lay_out_ranking(*trainer, arena);
    trainer->refit = gbt_cuda_lay_out_refit(*trainer, arena);
    base_scores = arena.clone(task->base_scores, task->objective.outputs);
  };
  if (!Arena::fill(gpu, lay_out)) return nullptr;
  gpu.upload(&state.progress->round, &task->first_round, 1);
  start_scores(*trainer, base_scores, task->outcome, state.scores);
  if (task->watch.separate) {
    start_scores(*trainer, base_scores, task->watch.outcome, trainer->watch.scores);
  }
  gbt_cuda_fill_slices(*trainer);
  if (state.capacity.one_batch_a_depth && most_steps(state) <= MOST_RECORDED_STEPS) {
    trainer->growing = Graph::record(gpu, [&] { queue_growth(*trainer); });
  }
  return gpu.ok() ? &trainer->operations : nullptr;
}
