// Prediction for many rows that have no codes yet. The host's threads encode one block of rows
// while the card receives and walks those before it.
#include "base/threads.h"
#include "gbt/predict/predict.h"
#include "gbt/predict/predict_cuda.cuh"

namespace {

// Pinning longer rows would take more time than the overlap saves.
constexpr int64_t MOST_ROW_BYTES = 128, PLACES = 3;

// For one block. Each place has a stream, so that one's copies overlap another's walk.
struct Place {
  Gpu gpu;
  uint8_t *pinned_codes, *codes;
  double *pinned_scores, *scores;
  int64_t first, rows; // of the block that is under way
};

struct Pipeline {
  const gbt_model &model;
  const gbt_predictors &table;
  const gbt_layout &layout;
  double *scores;
  gbt_column *columns; // of a block

  // On the card:
  gbt_trees trees;
  const gbt_feature *features;

  // Calls `copy(in_block, in_table, bytes)` for the scores of each output.
  template <class Copy>
  void for_each_output(const Place &place, Copy copy) const {
    for (int64_t k = 0; k < trees.outputs; k++) {
      copy(place.pinned_scores + k * place.rows, scores + k * table.rows + place.first,
           place.rows * sizeof *scores);
    }
  }

  void start(Place &place, int64_t first) const {
    const Gpu &gpu = place.gpu;
    const int64_t rows = place.rows = esp_min(GBT_UNCODED_BLOCK, table.rows - first);
    place.first = first;
    for (int32_t j = 0; j < layout.count; j++) {
      const gbt_column &whole = table.columns[j];
      columns[j] = {whole.reals ? whole.reals + first : nullptr,
                    whole.integers ? whole.integers + first : nullptr, nullptr, rows, false};
    }
    const gbt_predictors block = {rows, columns};
    const gbt_codes coded = {layout.features,    rows,    gbt_stride(rows),
                             place.pinned_codes, nullptr, nullptr};
    if (!gbt_encode(gpu.context, &block, &layout, &coded)) return;
    for_each_output(place, [&](double *to, double *from, int64_t bytes) {
      esp_parallel_copy(gpu.context, to, from, bytes);
    });
    gpu.send(place.codes, place.pinned_codes, gbt_dense_bytes(&layout, rows));
    gpu.send(place.scores, place.pinned_scores, trees.outputs * rows);
    const gbt_codes sent = {features, rows, coded.stride, place.codes, nullptr, nullptr};
    gbt_cuda_add_forest(gpu, trees, model.nodes, sent, layout.narrow, place.scores);
    gpu.receive(place.pinned_scores, place.scores, trees.outputs * rows);
  }

  void finish(Place &place) const {
    if (!place.gpu.finish()) return;
    for_each_output(place, [&](double *from, double *to, int64_t bytes) {
      esp_parallel_copy(place.gpu.context, to, from, bytes);
    });
    place.rows = 0;
  }
};

} // namespace

bool gbt_cuda_add_model_to_uncoded(esp_context *context, const gbt_model *model,
                                   const gbt_predictors *table, const gbt_layout *layout,
                                   double *scores) {
  const int64_t code_bytes = gbt_dense_bytes(layout, GBT_UNCODED_BLOCK);
  const int64_t cells = int64_t{GBT_UNCODED_BLOCK} * model->trees.outputs;
  const int64_t place_bytes = code_bytes + cells * sizeof *scores;
  if (place_bytes > MOST_ROW_BYTES * GBT_UNCODED_BLOCK ||
      int64_t{GBT_UNCODED_BLOCK} * model->trees.count > WALKS_PER_LAUNCH)
    return false;
  gbt_column *columns = ESP_NEW(context, gbt_column, layout->count);
  Pipeline pipeline = {*model, *table, *layout, scores, columns, {}, nullptr};
  Place places[PLACES] = {};
  for (Place &place : places) place.gpu.open(context);
  const Gpu &gpu = places->gpu;
  const auto lay_out = [&](Arena &arena) {
    pipeline.trees = gbt_cuda_clone_trees(arena, *model);
    pipeline.features = arena.clone(layout->features, layout->count);
    for (Place &place : places) {
      place.codes = arena.take<uint8_t>(code_bytes);
      place.scores = arena.take<double>(cells);
    }
  };
  if (Arena::measure(gpu, lay_out) > gpu.room()) return false;
  // The card's memory is taken last, so that freeing it waits for any copy before the pages go.
  auto *pinned = static_cast<uint8_t *>(gpu.allocate_pinned(PLACES * place_bytes));
  if (!Arena::fill(gpu, lay_out) || !gpu.finish()) return false;
  for (Place &place : places) {
    place.pinned_codes = pinned + (&place - places) * place_bytes;
    place.pinned_scores = reinterpret_cast<double *>(place.pinned_codes + code_bytes);
  }
  const int64_t blocks = esp_ceil_div(table->rows, GBT_UNCODED_BLOCK);
  for (int64_t block = 0; block < blocks + PLACES && esp_poll(context, ESP_NO_PROGRESS); block++) {
    Place &place = places[block % PLACES];
    pipeline.finish(place);
    if (block < blocks) pipeline.start(place, block * GBT_UNCODED_BLOCK);
  }
  return gpu.ok();
}
