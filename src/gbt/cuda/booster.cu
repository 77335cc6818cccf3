#include "gbt/cuda/booster.cuh"

namespace {

constexpr int32_t THREADS = 256, MOST_GROUPS = 32;
constexpr int64_t MOST_LEVEL_WORDS = 1 << 28;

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

int64_t longest_level_set(const gbt_layout &layout) {
  int64_t words = 0;
  for (int32_t j = 0; j < layout.count; j++) {
    if (layout.features[j].categorical)
      words = esp_max(words, gbt_level_words(layout.features[j].bins));
  }
  return words;
}

// Many trees of a round grow faster in groups, if each depth of a group is one batch. That would
// multiply the passes over a streamed table.
gbt_capacity plan_in_groups(const Workspace &workspace, int64_t pool_bytes) {
  const gbt_params &params = workspace.booster->params;
  const int32_t trees = workspace.state.objective.trees_per_round;
  const gbt_capacity whole = gbt_plan_capacity(workspace.table, &params, trees, pool_bytes, 0);
  if (whole.one_batch_a_depth || workspace.streamed || params.max_leaves > 0) return whole;
  for (int64_t groups = 2; groups <= esp_min(trees, MOST_GROUPS); groups++) {
    const auto group = static_cast<int32_t>(esp_ceil_div(trees, groups));
    const gbt_capacity part = gbt_plan_capacity(workspace.table, &params, group, pool_bytes, 0);
    if (part.one_batch_a_depth) return part;
  }
  return whole;
}

// Boosters that take turns share one log.
template <class T>
T *log_array(const Workspace &workspace, Arena &arena, int64_t count) {
  return workspace.side_by_side ? arena.take<T>(count) : arena.scratch<T>(count);
}

} // namespace

void gbt_cuda_describe(const Gpu &gpu, gbt_booster &booster, bool side_by_side, int64_t pool_bytes,
                       Workspace &workspace) {
  const Backend &backend = *static_cast<Backend *>(booster.backend);
  const gbt_table &table = *backend.table;
  State &state = workspace.state;
  booster.workspace = &workspace;
  workspace.gpu = gpu;
  workspace.side_by_side = side_by_side;
  workspace.streamed = !is_resident(backend);
  workspace.table = &table;
  workspace.booster = &booster;
  state.codes = backend.codes;
  state.rows = table.codes.rows;
  state.first_row = table.first_row;
  state.all_rows = table.all_rows;
  state.order = backend.order;
  state.narrow = table.layout.narrow;
  state.objective = booster.objective;
  state.objective.trees_per_round = gbt_grown_trees(&booster);
  // Side by side, the search leaves a split for each node and column.
  const int64_t split_bytes = 2 * sizeof(gbt_split) * booster.params.tree_columns;
  state.capacity = side_by_side
                       ? gbt_plan_capacity(&table, &booster.params, state.objective.trees_per_round,
                                           pool_bytes, split_bytes)
                       : plan_in_groups(workspace, pool_bytes);
  state.growth.params = booster.params;
  state.growth.features = backend.codes.features;
  state.growth.feature_count = table.layout.count;
  state.growth.slot_bins = table.layout.bins;
}

void gbt_cuda_lay_out_booster(Workspace &workspace, Arena &arena) {
  State &state = workspace.state;
  gbt_booster &booster = *workspace.booster;
  const gbt_constraints &constraints = booster.constraints;
  const int64_t features = state.growth.feature_count;
  state.outcome = gbt_cuda_clone_outcome(arena, booster.objective, booster.outcome);
  state.objective.parameters =
      arena.clone(booster.objective.parameters, gbt_parameter_count(&booster.objective));
  state.growth.constraints = {
      arena.clone(constraints.monotone, features + int64_t{constraints.monotone_stride} *
                                                       (booster.objective.trees_per_round - 1)),
      arena.clone(constraints.interactions, features * constraints.interaction_words),
      constraints.interaction_words, arena.clone(constraints.column_numbers, features),
      constraints.monotone_stride};
  state.scores = booster.scores =
      arena.take<double>(state.codes.rows * booster.objective.score_width);
}

int64_t gbt_cuda_round_nodes(const State &state) {
  return state.capacity.tree_nodes * state.objective.trees_per_round;
}

int64_t gbt_cuda_round_bytes(const Workspace &workspace) {
  const int64_t node_bytes = sizeof(gbt_node) + sizeof(gbt_route) + sizeof(double);
  const int64_t line_bytes =
      gbt_has_lines(workspace.booster) ? sizeof(gbt_line) + GBT_MOST_TERMS * sizeof(gbt_term) : 0;
  return gbt_cuda_round_nodes(workspace.state) *
         (node_bytes + line_bytes + 4 * longest_level_set(workspace.table->layout));
}

void gbt_cuda_lay_out_log(Workspace &workspace, Arena &arena, int64_t rounds) {
  State &state = workspace.state;
  const int32_t trees = state.objective.trees_per_round;
  const int64_t nodes = rounds * gbt_cuda_round_nodes(state);
  state.level_word_room =
      esp_min(nodes * longest_level_set(workspace.table->layout), MOST_LEVEL_WORDS);
  state.grown = arena.zeroed<GrownCounts>(1);
  state.growth.nodes = log_array<gbt_node>(workspace, arena, nodes);
  // The nodes' padding is downloaded too, so it must have been written once.
  if (state.growth.nodes) workspace.gpu.zero(state.growth.nodes, nodes);
  state.growth.trees = {log_array<gbt_route>(workspace, arena, nodes),
                        log_array<double>(workspace, arena, nodes),
                        log_array<uint32_t>(workspace, arena, state.level_word_room + 1),
                        arena.take<int32_t>(trees),
                        trees,
                        trees};
  // A walk without branches reads the first word for a number too.
  if (state.growth.nodes) workspace.gpu.zero(state.growth.trees.level_sets, 1);
}

void gbt_cuda_start_booster(const Workspace &workspace) {
  const Gpu &gpu = workspace.gpu;
  const gbt_booster &booster = *workspace.booster;
  gpu.upload(&workspace.state.progress->round, &booster.draws, 1);
  start_scores(gpu, booster, booster.outcome, booster.scores);
  if (booster.evaluation.table)
    start_scores(gpu, booster, booster.evaluation.outcome, booster.evaluated_scores);
}

bool gbt_cuda_fetch_trees(const Workspace &workspace, const GrownCounts &counts, gbt_grown &grown) {
  const Backend &backend = *static_cast<Backend *>(workspace.booster->backend);
  const Gpu &gpu = workspace.gpu;
  const gbt_growth &growth = workspace.state.growth;
  if (counts.level_words > workspace.state.level_word_room) {
    return esp_fail(gpu.context, ESP_ERROR_GPU_MEMORY,
                    "A round's level sets need more than 1 GB on the GPU. Lower `max_depth`.");
  }
  grown = {nullptr, {}, counts.nodes, counts.faults, counts.level_words, {}};
  if (workspace.booster->drops_trees && !workspace.booster->vector_leaves) return true;
  grown.nodes = fetch(gpu, backend.nodes, growth.nodes, counts.nodes);
  grown.trees.routes = fetch(gpu, backend.routes, growth.trees.routes, counts.nodes);
  grown.trees.values = fetch(gpu, backend.values, growth.trees.values, counts.nodes);
  grown.trees.level_sets =
      fetch(gpu, backend.level_sets, growth.trees.level_sets, counts.level_words);
  if (gbt_has_lines(workspace.booster)) {
    const gbt_lines &lines = workspace.linear.lines;
    const int64_t terms = int64_t{GBT_MOST_TERMS} * counts.nodes;
    grown.lines = {fetch(gpu, backend.lines, lines.of_node, counts.nodes),
                   fetch(gpu, backend.terms, lines.terms, terms), terms};
  }
  return gpu.ok();
}
