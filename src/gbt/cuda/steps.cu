// The steps of gbt/steps.h on a card. The host writes the lists that the card's own planning would.
#include <initializer_list>

#include "gbt/cuda/tile.cuh"

namespace {

// `item(i, work)` returns an item and sets its work.
template <class Item, class Make>
void upload_list(const Gpu &gpu, const WorkList<Item> &list, int32_t count, Make item) {
  const esp_resource *mark = esp_mark(gpu.context);
  Item *items = ESP_NEW(gpu.context, Item, count);
  int64_t *starts = ESP_NEW(gpu.context, int64_t, count), total = 0;
  if (!gpu.ok()) return;
  for (int32_t i = 0; i < count; i++) {
    int64_t work = 0;
    items[i] = item(i, work);
    starts[i] = total;
    total += work;
  }
  const int64_t cursor = (int64_t{count} << WorkList<Item>::WORK_BITS) + total;
  gpu.upload(list.items, items, count);
  gpu.upload(list.starts, starts, count);
  gpu.upload(list.cursor, &cursor, 1);
  esp_release_to(gpu.context, mark);
}

void upload_level_sets(const Workspace &workspace, const gbt_model &round) {
  if (round.level_words > workspace.state.level_word_room) {
    esp_fail(workspace.gpu.context, ESP_ERROR_GPU_MEMORY,
             "A round's level sets need more than 1 GB on the GPU. Lower `max_depth`.");
  }
  if (round.level_words == 0) return;
  workspace.gpu.upload(workspace.state.growth.trees.level_sets, round.trees.level_sets,
                       round.level_words);
}

const gbt_capacity *capacity(const gbt_booster *booster) {
  return &workspace_of(booster).state.capacity;
}

// Starting the trees ranks the columns, clears the round's counts and numbers the next round. The
// roots that it makes go unused.
bool download_totals(const Workspace &workspace, gbt_pair *totals) {
  const State &state = workspace.state;
  const int32_t outputs = state.objective.trees_per_round, together = state.capacity.trees;
  totals[outputs] = {0, 0};
  workspace.gpu.download(totals, state.totals, outputs);
  workspace.gpu.download(&totals[outputs].g, state.sampled_rows, 1);
  for (int32_t first = 0; first < outputs; first += together) {
    gbt_cuda_start_trees(workspace, first,
                         static_cast<int32_t>(esp_min(together, outputs - first)));
  }
  return workspace.gpu.zero(state.grown, 1);
}

bool sample(gbt_booster *booster, gbt_stage stage, const void *before, void *after) {
  const Workspace &workspace = workspace_of(booster);
  if (workspace.streamed) {
    return esp_fail(workspace.gpu.context, ESP_ERROR_GPU_MEMORY,
                    "The GPU is out of memory: a worker's share of the rows must fit on its card.");
  }
  const int32_t outputs = workspace.state.objective.trees_per_round;
  const auto counts_of = [&](gbt_stage counted) {
    return counted == GBT_COUNT_BUCKETS ? reinterpret_cast<char *>(workspace.state.buckets)
                                        : reinterpret_cast<char *>(workspace.state.exponents);
  };
  if (before) {
    const auto last = static_cast<gbt_stage>(stage - 1);
    workspace.gpu.upload(counts_of(last), static_cast<const char *>(before),
                         gbt_stage_bytes(last, outputs));
  }
  gbt_cuda_sample_stage(workspace, stage);
  if (stage == GBT_QUANTISE) return download_totals(workspace, static_cast<gbt_pair *>(after));
  return workspace.gpu.download(static_cast<char *>(after), counts_of(stage),
                                gbt_stage_bytes(stage, outputs));
}

bool partition(gbt_booster *booster, gbt_expansion *expansions, int32_t count,
               const gbt_model *sets) {
  const Workspace &workspace = workspace_of(booster);
  upload_level_sets(workspace, *sets);
  upload_list(workspace.gpu, workspace.state.expansions, count, [&](int32_t i, int64_t &tiles) {
    tiles = esp_ceil_div(expansions[i].total_rows, TILE_ROWS);
    return expansions[i];
  });
  workspace.gpu.zero(workspace.state.histogram_tasks.cursor, 1);
  gbt_cuda_partition(workspace);
  return workspace.gpu.download(expansions, workspace.state.expansions.items, count);
}

bool histogram(gbt_booster *booster, const gbt_range *ranges, int32_t count, gbt_histogram to) {
  const Workspace &workspace = workspace_of(booster);
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  upload_list(gpu, state.histogram_tasks, count, [&](int32_t slot, int64_t &work) {
    const gbt_range range = ranges[slot];
    work = int64_t{range.rows} + TASK_OVERHEAD;
    return HistogramTask{gbt_row_list(range.output, range.depth, state.codes.rows) + range.begin,
                         range.rows, range.output, slot, range.rows <= state.whole_rows};
  });
  const gbt_histogram pool = state.growth.pool;
  const int64_t bins = int64_t{count} * state.growth.slot_bins;
  gpu.zero(pool.sums, bins);
  if (pool.counts) gpu.zero(pool.counts, bins);
  gbt_cuda_sum_narrow(workspace);
  gbt_cuda_sum_wide(workspace);
  if (pool.counts) gpu.download(to.counts, pool.counts, bins);
  return gpu.download(to.sums, pool.sums, bins);
}

bool update(gbt_booster *booster, const gbt_model *round) {
  const Workspace &workspace = workspace_of(booster);
  const gbt_trees &trees = workspace.state.growth.trees;
  workspace.gpu.upload(trees.roots, round->trees.roots, trees.count);
  workspace.gpu.upload(trees.routes, round->trees.routes, round->nodes);
  workspace.gpu.upload(trees.values, round->trees.values, round->nodes);
  upload_level_sets(workspace, *round);
  gbt_cuda_add_round(workspace);
  return workspace.gpu.ok();
}

bool load(gbt_booster *booster, const gbt_tree_params *tree, const gbt_pair *pairs,
          const int32_t *rows, int32_t count) {
  const Workspace &workspace = workspace_of(booster);
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  const int64_t all = state.codes.rows;
  int2 *planes = ESP_NEW(gpu.context, int2, 2 * all);
  for (int64_t i = 0; planes && i < 2 * all; i++)
    planes[i] = plane_of(pairs[i % all], tree->scale.wide, i >= all);
  gpu.upload(state.planes, planes, 2 * all);
  gpu.upload(state.row_lists, rows, count);
  gpu.upload(state.growth.tree_params, tree, 1);
  gbt_cuda_start_trees(workspace, 0, 1);
  return gpu.zero(state.grown, 1);
}

bool read_rows(gbt_booster *booster, gbt_range range, int32_t *rows) {
  const Workspace &workspace = workspace_of(booster);
  const int64_t list = gbt_row_list(range.output, range.depth, workspace.state.codes.rows);
  return workspace.gpu.download(rows, workspace.state.row_lists + list + range.begin, range.rows);
}

bool search(gbt_booster *booster, const gbt_node nodes[2], gbt_histogram histograms,
            gbt_split best[2]) {
  const Workspace &workspace = workspace_of(booster);
  const Gpu &gpu = workspace.gpu;
  const State &state = workspace.state;
  const int64_t bins = 2 * int64_t{state.growth.slot_bins};
  gpu.upload(state.growth.nodes, nodes, 2);
  gpu.upload(state.growth.pool.sums, histograms.sums, bins);
  if (histograms.counts) gpu.upload(state.growth.pool.counts, histograms.counts, bins);
  upload_list(gpu, state.expansions, 1,
              [&](int32_t, int64_t &) { return gbt_sibling_expansion(nodes); });
  gbt_cuda_search_sorted(workspace);
  gbt_cuda_search(workspace);
  best[0] = best[1] = gbt_no_split();
  for (const Candidates *candidates : {&state.plain, &state.sorted}) {
    const int32_t parts = candidates->parts(2);
    gbt_split *splits = ESP_NEW(gpu.context, gbt_split, 2 * parts);
    if (!gpu.download(splits, candidates->splits, 2 * parts)) return false;
    for (int32_t i = 0; i < 2 * parts; i++) gbt_keep_better(&best[i / parts], splits[i]);
  }
  return true;
}

} // namespace

const gbt_steps gbt_cuda_steps = {capacity, sample, partition, histogram,
                                  update,   load,   read_rows, search};
