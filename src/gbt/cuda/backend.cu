// The backend for a card. The host only queues launches. Finished trees gather in a log on the
// card, and the host collects many rounds of them at a time.
#include "gbt/cuda/booster.cuh"
#include "gbt/cuda/stream.cuh"
#include "gbt/predict/predict_cuda.cuh"

namespace {

template <auto queue>
bool step(gbt_backend *backend, gbt_booster *booster) {
  queue(workspace_of(booster));
  return esp_ok(backend->context);
}

bool add_trees(gbt_backend *backend, gbt_booster *booster, const gbt_model *round) {
  if (!workspace_of(booster).streamed) return gbt_cuda_steps.update(booster, round);
  return esp_fail(backend->context, ESP_ERROR_GPU_MEMORY,
                  "The GPU is out of memory: with DART, `num_parallel_tree` or a `learning_rate` "
                  "for each round, the table must fit on the card.");
}

bool collect(gbt_backend *backend, gbt_booster *booster, gbt_grown *grown,
             const esp_sum **metric_sums) {
  const Backend &own = *static_cast<Backend *>(backend);
  const Gpu &gpu = workspace_of(booster).gpu;
  const State &state = workspace_of(booster).state;
  GrownCounts counts;
  if (!gpu.download(&counts, state.grown, 1) ||
      !gbt_cuda_fetch_trees(workspace_of(booster), counts, *grown))
    return false;
  Evaluation &evaluation = workspace_of(booster).evaluation;
  const int64_t sums = int64_t{evaluation.rounds} * booster->evaluation.count;
  *metric_sums = fetch(gpu, own.metric_sums, evaluation.sums, sums);
  if (*metric_sums) gpu.zero(evaluation.sums, sums);
  evaluation.rounds = 0;
  if (Stream *stream = workspace_of(booster).stream) stream->give_back_memory();
  return gpu.zero(state.grown, 1);
}

const double *evaluated_scores(gbt_backend *backend, const gbt_booster *booster) {
  const Backend &own = *static_cast<Backend *>(backend);
  const gbt_table *table = booster->evaluation.table ? booster->evaluation.table : own.table;
  return fetch(workspace_of(booster).gpu, own.scores, booster->evaluated_scores,
               table->codes.rows * booster->objective.score_width);
}

CardTable table_of(const Backend &own) {
  return {own.table, is_resident(own) ? &own.codes : nullptr};
}

bool predict(gbt_backend *backend, const gbt_model *model, double *scores) {
  const Backend &own = *static_cast<Backend *>(backend);
  return gbt_cuda_add_model_to_table(own.gpu, *model, table_of(own), scores);
}

bool weigh_leaves(gbt_backend *backend, const gbt_model *model, const int64_t *weights,
                  int64_t *sums) {
  const Backend &own = *static_cast<Backend *>(backend);
  return gbt_cuda_weigh_leaves(own.gpu, *model, table_of(own), weights, sums);
}

// Growth needs a second copy of the codes, so a table of more than half the room is streamed.
bool upload_table(Backend &own) {
  const gbt_table &table = *own.table;
  const gbt_feature *features = nullptr;
  Arena::fill(own.gpu, [&](Arena &arena) {
    features = arena.clone(table.layout.features, table.layout.count);
    own.order = arena.clone(table.layout.order, table.layout.count);
  });
  const auto lay_out = [&](Arena &arena) { own.codes = gbt_cuda_clone_codes(arena, table); };
  own.table_memory = own.gpu.new_memory();
  if (Arena::measure(own.gpu, lay_out) <= own.gpu.room() / 2)
    Arena::fill(own.gpu, own.table_memory, lay_out);
  own.codes.features = features;
  return own.gpu.ok();
}

} // namespace

gbt_backend *gbt_cuda_backend(esp_context *context, const gbt_table *table) {
  Backend *own = ESP_NEW(context, Backend, 1);
  if (!own || !own->gpu.open(context)) return nullptr;
  *static_cast<gbt_backend *>(own) = {context,
                                      table,
                                      true,
                                      gbt_local_rows,
                                      gbt_cuda_admit,
                                      gbt_cuda_admit_side_by_side,
                                      step<gbt_cuda_gradient>,
                                      step<gbt_cuda_grow>,
                                      step<gbt_cuda_refit>,
                                      step<gbt_cuda_fit_lines>,
                                      step<gbt_cuda_update>,
                                      step<gbt_cuda_evaluate>,
                                      add_trees,
                                      collect,
                                      evaluated_scores,
                                      predict,
                                      weigh_leaves,
                                      &gbt_cuda_steps,
                                      &gbt_cuda_vector_steps};
  own->nodes = esp_vector_new(context, sizeof(gbt_node));
  own->routes = esp_vector_new(context, sizeof(gbt_route));
  own->values = esp_vector_new(context, sizeof(double));
  own->level_sets = esp_vector_new(context, sizeof(uint32_t));
  own->lines = esp_vector_new(context, sizeof(gbt_line));
  own->terms = esp_vector_new(context, sizeof(gbt_term));
  own->metric_sums = esp_vector_new(context, sizeof(esp_sum));
  own->scores = esp_vector_new(context, sizeof(double));
  return upload_table(*own) ? own : nullptr;
}
