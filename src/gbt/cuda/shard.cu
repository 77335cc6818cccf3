// A worker's steps on a card. The host writes the lists that the card's own planning would.
#include "gbt/cuda/tile.cuh"
#include "gbt/shard.h"

namespace {

const Engine &engine_of(gbt_engine *operations) {
  return *reinterpret_cast<Engine *>(operations);
}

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

void upload_level_sets(const Engine &engine, const gbt_round_trees &round) {
  if (round.level_words > engine.state.level_word_room) {
    esp_fail(engine.gpu.context, ESP_ERROR_INPUT,
             "A round's level sets need more than 1 GB on the GPU. Lower `max_depth`.");
  }
  if (round.level_words == 0) return;
  engine.gpu.upload(engine.state.growth.trees.level_sets, round.trees.level_sets,
                    round.level_words);
}

const gbt_capacity *capacity(gbt_engine *operations) {
  return &engine_of(operations).state.capacity;
}

// Planting ranks the columns, clears the round's counts and starts the next. Its roots go unused.
bool hand_over_totals(const Engine &engine, gbt_pair *totals) {
  const State &state = engine.state;
  const int32_t outputs = state.objective.outputs, together = state.capacity.trees;
  totals[outputs] = {0, 0};
  engine.gpu.download(totals, state.totals, outputs);
  engine.gpu.download(&totals[outputs].g, state.sampled_rows, 1);
  for (int32_t first = 0; first < outputs; first += together) {
    gbt_cuda_start_trees(engine, first, static_cast<int32_t>(esp_min(together, outputs - first)));
  }
  return engine.gpu.zero(state.grown, 1);
}

bool sample(gbt_engine *operations, gbt_stage stage, const void *before, void *after) {
  const Engine &engine = engine_of(operations);
  const int32_t outputs = engine.state.objective.outputs;
  const auto counts_of = [&](gbt_stage counted) {
    return counted == GBT_COUNT_BUCKETS ? reinterpret_cast<char *>(engine.state.buckets)
                                        : reinterpret_cast<char *>(engine.state.exponents);
  };
  if (before) {
    const auto last = static_cast<gbt_stage>(stage - 1);
    engine.gpu.upload(counts_of(last), static_cast<const char *>(before),
                      gbt_stage_bytes(last, outputs));
  }
  gbt_cuda_sample_stage(engine, stage);
  if (stage == GBT_QUANTISE) return hand_over_totals(engine, static_cast<gbt_pair *>(after));
  return engine.gpu.download(static_cast<char *>(after), counts_of(stage),
                             gbt_stage_bytes(stage, outputs));
}

bool divide(gbt_engine *operations, gbt_expansion *expansions, int32_t count,
            const gbt_round_trees *sets) {
  const Engine &engine = engine_of(operations);
  upload_level_sets(engine, *sets);
  upload_list(engine.gpu, engine.state.expansions, count, [&](int32_t i, int64_t &tiles) {
    tiles = esp_ceil_div(expansions[i].total_rows, TILE_ROWS);
    return expansions[i];
  });
  engine.gpu.zero(engine.state.histogram_tasks.cursor, 1);
  gbt_cuda_partition(engine);
  return engine.gpu.download(expansions, engine.state.expansions.items, count);
}

bool sum(gbt_engine *operations, const gbt_range *ranges, int32_t count, gbt_histogram to) {
  const Engine &engine = engine_of(operations);
  const Gpu &gpu = engine.gpu;
  const State &state = engine.state;
  upload_list(gpu, state.histogram_tasks, count, [&](int32_t slot, int64_t &work) {
    const gbt_range range = ranges[slot];
    work = int64_t{range.rows} + TASK_OVERHEAD;
    return HistogramTask{gbt_row_list(range.output, range.depth, state.data.rows) + range.begin,
                         range.rows, range.output, slot, false};
  });
  const gbt_histogram pool = state.growth.pool;
  const int64_t bins = int64_t{count} * state.growth.slot_bins;
  gpu.zero(pool.sums, bins);
  if (pool.counts) gpu.zero(pool.counts, bins);
  gbt_cuda_sum_slices(engine);
  gbt_cuda_sum_bands(engine);
  if (pool.counts) gpu.download(to.counts, pool.counts, bins);
  return gpu.download(to.sums, pool.sums, bins);
}

bool advance(gbt_engine *operations, const gbt_round_trees *round) {
  const Engine &engine = engine_of(operations);
  const gbt_trees &trees = engine.state.growth.trees;
  engine.gpu.upload(trees.roots, round->trees.roots, trees.count);
  engine.gpu.upload(trees.routes, round->trees.routes, round->nodes);
  engine.gpu.upload(trees.values, round->trees.values, round->nodes);
  upload_level_sets(engine, *round);
  return operations->advance(operations);
}

} // namespace

const gbt_shard_steps gbt_cuda_shard_steps = {capacity, sample, divide, sum, advance};
