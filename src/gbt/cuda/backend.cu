// The backend for a card. The host only queues launches. Finished trees gather in a log on the
// card, and the host collects many rounds of them at a time.
#include <initializer_list>

#include "gbt/cuda/state.cuh"
#include "gbt/predict/predict_cuda.cuh"

namespace {

constexpr int32_t THREADS = 256;
constexpr int64_t LOG_BYTES = 32 << 20, MOST_QUEUED_ROUNDS = 512, MOST_LEVEL_WORDS = 1 << 28;

struct Backend : gbt_backend {
  Gpu gpu;
  gbt_codes codes; // the table, on the card
  const int32_t *order;
  esp_vector *nodes, *routes, *values, *level_sets, *metric_sums, *scores; // on the host
};

// A round ----------------------------------------------------------------------------------------

template <auto queue>
bool step(gbt_backend *backend, gbt_booster *booster) {
  queue(workspace_of(booster));
  return esp_ok(backend->context);
}

template <class T>
T *fetch(const Gpu &gpu, esp_vector *vector, const T *device, int64_t count) {
  vector->count = 0;
  T *host = count > 0 ? static_cast<T *>(esp_vector_grow(gpu.context, vector, count)) : nullptr;
  if (host) gpu.download(host, device, count);
  return host;
}

bool collect(gbt_backend *backend, gbt_booster *booster, gbt_grown *grown,
             const esp_sum **metric_sums) {
  const Backend &own = *static_cast<Backend *>(backend);
  const Gpu &gpu = own.gpu;
  const State &state = workspace_of(booster).state;
  GrownCounts counts;
  if (!gpu.download(&counts, state.grown, 1)) return false;
  if (counts.level_words > state.level_word_room) {
    return esp_fail(gpu.context, ESP_ERROR_GPU_MEMORY,
                    "A round's level sets need more than 1 GB on the GPU. Lower `max_depth`.");
  }
  *grown = {
      fetch(gpu, own.nodes, state.growth.nodes, counts.nodes), {}, counts.nodes, counts.faults};
  grown->trees.routes = fetch(gpu, own.routes, state.growth.trees.routes, counts.nodes);
  grown->trees.values = fetch(gpu, own.values, state.growth.trees.values, counts.nodes);
  grown->trees.level_sets =
      fetch(gpu, own.level_sets, state.growth.trees.level_sets, counts.level_words);

  Evaluation &evaluation = workspace_of(booster).evaluation;
  const int64_t sums = int64_t{evaluation.rounds} * booster->evaluation.count;
  *metric_sums = fetch(gpu, own.metric_sums, evaluation.sums, sums);
  if (*metric_sums) gpu.zero(evaluation.sums, sums);
  evaluation.rounds = 0;
  return gpu.zero(state.grown, 1);
}

const double *evaluated_scores(gbt_backend *backend, const gbt_booster *booster) {
  const Backend &own = *static_cast<Backend *>(backend);
  const gbt_table *table = booster->evaluation.table ? booster->evaluation.table : own.table;
  return fetch(own.gpu, own.scores, booster->evaluated_scores,
               table->codes.rows * booster->objective.score_width);
}

// Memory -----------------------------------------------------------------------------------------

void lay_out_booster(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  gbt_booster &booster = *workspace.booster;
  const gbt_constraints &constraints = booster.constraints;
  const int64_t features = state.growth.feature_count;
  state.outcome = gbt_cuda_clone_outcome(arena, booster.objective.loss, booster.outcome);
  state.objective.parameters =
      arena.clone(booster.objective.parameters, booster.objective.trees_per_round);
  state.growth.constraints = {
      arena.clone(constraints.monotone, features),
      arena.clone(constraints.interactions, features * constraints.interaction_words),
      constraints.interaction_words, arena.clone(constraints.column_numbers, features)};
  state.scores = booster.scores =
      arena.take<double>(state.codes.rows * booster.objective.score_width);
}

void lay_out_log(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  const gbt_layout &layout = workspace.table->layout;
  int64_t set_words = 0;
  for (int32_t j = 0; j < layout.count; j++) {
    if (layout.features[j].categorical)
      set_words = esp_max(set_words, gbt_level_words(layout.features[j].bins));
  }
  const int32_t trees = state.objective.trees_per_round;
  const int64_t nodes = 2 * state.capacity.tree_leaves * trees;
  const int64_t node_bytes = sizeof(gbt_node) + sizeof(gbt_route) + sizeof(double) + 4 * set_words;
  const int64_t rounds = esp_max(1, esp_min(LOG_BYTES / node_bytes / nodes, MOST_QUEUED_ROUNDS));
  workspace.booster->most_queued_rounds = static_cast<int32_t>(rounds);
  state.level_word_room = esp_min(rounds * nodes * set_words, MOST_LEVEL_WORDS);
  state.grown = arena.zeroed<GrownCounts>(1);
  state.growth.nodes = arena.scratch<gbt_node>(rounds * nodes);
  // The nodes' padding is downloaded too, so it must have been written once.
  if (state.growth.nodes) workspace.gpu.zero(state.growth.nodes, rounds * nodes);
  state.growth.trees = {arena.scratch<gbt_route>(rounds * nodes),
                        arena.scratch<double>(rounds * nodes),
                        arena.scratch<uint32_t>(state.level_word_room),
                        arena.take<int32_t>(trees),
                        trees,
                        trees};
}

// All that needs no memory on the card.
void describe(const Backend &backend, gbt_booster &booster, Workspace &workspace) {
  const gbt_table &table = *backend.table;
  State &state = workspace.state;
  booster.workspace = &workspace;
  workspace.gpu = backend.gpu;
  workspace.table = &table;
  workspace.booster = &booster;
  state.codes = backend.codes;
  state.first_row = table.first_row;
  state.all_rows = table.all_rows;
  state.order = backend.order;
  state.narrow = table.layout.narrow;
  state.objective = booster.objective;
  state.capacity = gbt_plan_capacity(&table, &booster.params, booster.objective.trees_per_round, 0);
  state.growth.params = booster.params;
  state.growth.features = backend.codes.features;
  state.growth.feature_count = table.layout.count;
  state.growth.slot_bins = table.layout.bins;
}

__global__ void add_constant(double constant, int64_t rows, bool has_offsets, double *scores) {
  for (int64_t row = grid_thread(); row < rows; row += grid_threads()) {
    scores[row] = has_offsets ? constant + scores[row] : constant;
  }
}

// `outcome` is in the host's memory.
void start_scores(const Gpu &gpu, const gbt_booster &booster, const gbt_outcome &outcome,
                  double *scores) {
  const int32_t width = booster.objective.score_width;
  if (outcome.offsets) gpu.upload(scores, outcome.offsets, outcome.rows * width);
  for (int32_t k = 0; k < width; k++) {
    gpu.launch(add_constant, {gpu.blocks_for(outcome.rows, THREADS), THREADS},
               booster.base_scores[k], outcome.rows, outcome.offsets != nullptr,
               scores + k * outcome.rows);
  }
}

bool admit(gbt_backend *backend, gbt_booster *boosters, int32_t count) {
  const Backend &own = *static_cast<Backend *>(backend);
  Workspace *workspaces = ESP_NEW(own.context, Workspace, count);
  if (!workspaces) return false;
  int32_t width = WARP;
  for (int32_t k = 0; k < count; k++) {
    describe(own, boosters[k], workspaces[k]);
    width = static_cast<int32_t>(esp_min(width, gbt_cuda_group_width(workspaces[k])));
  }
  const auto lay_out = [&](Arena &arena) {
    uint8_t *group_codes = gbt_cuda_lay_out_groups(*own.table, width, arena);
    for (int32_t k = 0; k < count; k++) {
      gbt_cuda_use_groups(workspaces[k], group_codes, width);
      arena.reuse_scratch();
      for (const auto part :
           {lay_out_booster, lay_out_log, gbt_cuda_lay_out_gradient, gbt_cuda_lay_out_sample,
            gbt_cuda_lay_out_grow, gbt_cuda_lay_out_wide, gbt_cuda_lay_out_sorted_search,
            gbt_cuda_lay_out_search, gbt_cuda_lay_out_refit, gbt_cuda_lay_out_evaluate}) {
        part(workspaces[k], arena);
      }
    }
  };
  if (!Arena::fill(own.gpu, lay_out)) return false;
  gbt_cuda_pack_groups(workspaces[0]);
  for (int32_t k = 0; k < count && own.gpu.ok(); k++) {
    const gbt_booster &booster = boosters[k];
    own.gpu.upload(&workspaces[k].state.progress->round, &booster.round, 1);
    start_scores(own.gpu, booster, booster.outcome, booster.scores);
    if (booster.evaluation.table)
      start_scores(own.gpu, booster, booster.evaluation.outcome, booster.evaluated_scores);
    gbt_cuda_record_grow(workspaces[k]);
  }
  return own.gpu.ok();
}

bool predict(gbt_backend *backend, const gbt_model *model, double *scores) {
  const Backend &own = *static_cast<Backend *>(backend);
  return gbt_cuda_add_model_to_codes(own.gpu, *model, own.codes, scores);
}

bool weigh_leaves(gbt_backend *backend, const gbt_model *model, const int64_t *weights,
                  int64_t *sums) {
  const Backend &own = *static_cast<Backend *>(backend);
  return gbt_cuda_weigh_leaves(own.gpu, *model, own.codes, weights, sums);
}

} // namespace

gbt_backend *gbt_cuda_backend(esp_context *context, const gbt_table *table) {
  Backend *own = ESP_NEW(context, Backend, 1);
  if (!own || !own->gpu.open(context)) return nullptr;
  *static_cast<gbt_backend *>(own) = {context,
                                      table,
                                      gbt_local_rows,
                                      admit,
                                      step<gbt_cuda_gradient>,
                                      step<gbt_cuda_grow>,
                                      step<gbt_cuda_refit>,
                                      step<gbt_cuda_update>,
                                      step<gbt_cuda_evaluate>,
                                      collect,
                                      evaluated_scores,
                                      predict,
                                      weigh_leaves,
                                      &gbt_cuda_steps};
  own->nodes = esp_vector_new(context, sizeof(gbt_node));
  own->routes = esp_vector_new(context, sizeof(gbt_route));
  own->values = esp_vector_new(context, sizeof(double));
  own->level_sets = esp_vector_new(context, sizeof(uint32_t));
  own->metric_sums = esp_vector_new(context, sizeof(esp_sum));
  own->scores = esp_vector_new(context, sizeof(double));
  const bool uploaded = Arena::fill(own->gpu, [&](Arena &arena) {
    own->codes = gbt_cuda_clone_codes(arena, *table);
    own->order = arena.clone(table->layout.order, table->layout.count);
  });
  return uploaded ? own : nullptr;
}
