// The steps of gbt/loss/lambdarank.h, a thread to a place.
#include "gbt/cuda/state.cuh"

namespace {

constexpr int32_t THREADS = 256;

__global__ void list_documents(const gbt_queries queries, const double *scores, const double *y,
                               gbt_document *to) {
  for (int64_t place = grid_thread(); place < queries.places; place += grid_threads()) {
    to[place] = gbt_make_document(scores, y, queries.rows[place]);
  }
}

__global__ void merge_runs(const gbt_queries queries, const gbt_document *from, int64_t width,
                           gbt_document *to) {
  for (int64_t place = grid_thread(); place < queries.places; place += grid_threads()) {
    const int32_t *ends = queries.starts + queries.owners[place];
    gbt_merge_document(from + ends[0], ends[1] - ends[0], width, place - ends[0], to + ends[0]);
  }
}

__global__ void find_odds(const gbt_queries queries, const gbt_document *from, gbt_document *to) {
  for (int64_t place = grid_thread(); place < queries.places; place += grid_threads()) {
    const int32_t start = queries.starts[queries.owners[place]];
    to[place] = gbt_with_odds(from + start, place - start);
  }
}

__global__ void add_pairs(const gbt_queries queries, const gbt_document *ranked, int32_t top,
                          gbt_gradient *gradients) {
  for (int64_t place = grid_thread(); place < queries.places; place += grid_threads()) {
    const int32_t query = queries.owners[place], start = queries.starts[query];
    gradients[ranked[place].row] =
        gbt_lambda(&queries, query, ranked + start, static_cast<int32_t>(place - start), top);
  }
}

} // namespace

void gbt_cuda_lay_out_lambdarank(Workspace &workspace, Arena &arena) {
  const gbt_queries &host = *static_cast<const gbt_queries *>(workspace.booster->prepared);
  workspace.queries = {host.places,
                       host.count,
                       host.longest,
                       arena.clone(host.rows, host.places),
                       arena.clone(host.owners, host.places),
                       arena.clone(host.starts, host.count + int64_t{1}),
                       arena.clone(host.weights, host.count),
                       arena.clone(host.ideals, host.count),
                       arena.clone(host.discounts, host.longest),
                       arena.scratch<gbt_document>(2 * host.places)};
}

void gbt_cuda_lambdarank_gradient(const Workspace &workspace) {
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  const gbt_queries &queries = workspace.queries;
  // Rows of weight zero are in no query, so their gradients must be cleared.
  if (queries.places < state.codes.rows) gpu.zero(state.gradients, state.codes.rows);
  const Shape shape = {gpu.blocks_for(queries.places, THREADS, 64), THREADS};
  gbt_document *const lists[2] = {queries.documents, queries.documents + queries.places};
  int32_t from = 0;
  gpu.launch(list_documents, shape, queries, state.scores, state.outcome.y, lists[from]);
  for (int64_t width = 1; width < queries.longest; width *= 2, from ^= 1) {
    gpu.launch(merge_runs, shape, queries, lists[from], width, lists[from ^ 1]);
  }
  gpu.launch(find_odds, shape, queries, lists[from], lists[from ^ 1]);
  gpu.launch(add_pairs, shape, queries, lists[from ^ 1], state.objective.option, state.gradients);
}
