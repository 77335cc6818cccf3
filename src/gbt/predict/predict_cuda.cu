// Adding trees to scores, a thread to a row and output.
#include "gbt/predict/predict_cuda.cuh"

#include "gbt/predict/predict.h"

namespace {

constexpr int32_t THREADS = 256;

// Walks between two polls: some tenths of a second on a small card.
constexpr int64_t WALKS_PER_LAUNCH = int64_t{1} << 30;

__global__ void __launch_bounds__(THREADS)
    add_trees(const gbt_trees trees, const gbt_codes data, double *scores) {
  for (int32_t output = blockIdx.y; output < trees.outputs; output += gridDim.y) {
    for (int64_t row = grid_thread(); row < data.rows; row += grid_threads()) {
      double score = scores[output * data.rows + row];
      for (int32_t tree = output; tree < trees.count; tree += trees.outputs) {
        score += trees.values[gbt_find_leaf(&trees, tree, &data, row)];
      }
      scores[output * data.rows + row] = score;
    }
  }
}

} // namespace

gbt_codes gbt_cuda_clone_codes(Arena &arena, const gbt_table &table) {
  const gbt_codes &codes = table.codes;
  gbt_codes clone = codes;
  clone.features = arena.clone(table.layout.features, table.layout.count);
  clone.dense = arena.clone(codes.dense, gbt_dense_bytes(&table.layout, codes.rows));
  if (!codes.row_starts) return clone;
  clone.row_starts = arena.clone(codes.row_starts, codes.rows + 1);
  clone.entries = arena.clone(codes.entries, codes.row_starts[codes.rows]);
  return clone;
}

void gbt_cuda_add_trees(const Gpu &gpu, const gbt_trees &trees, const gbt_codes &codes,
                        double *scores) {
  const dim3 blocks(gpu.blocks_for(codes.rows, THREADS, 64), esp_min(trees.outputs, 1024));
  gpu.launch(add_trees, {blocks, THREADS}, trees, codes, scores);
}

bool gbt_cuda_add_model_to_codes(const Gpu &gpu, const gbt_model &model, const gbt_codes &codes,
                                 double *scores) {
  gbt_trees trees = model.trees;
  double *sums = nullptr;
  const int64_t cells = codes.rows * trees.outputs;
  const auto lay_out = [&](Arena &arena) {
    trees.routes = arena.clone(model.trees.routes, model.nodes);
    trees.values = arena.clone(model.trees.values, model.nodes);
    trees.level_sets = arena.clone(model.trees.level_sets, model.level_words);
    trees.roots = arena.clone(model.trees.roots, trees.count);
    sums = arena.clone(scores, cells);
  };
  if (!Arena::fill(gpu, lay_out)) return false;
  const int64_t run = trees.outputs * esp_max(1, WALKS_PER_LAUNCH / cells);
  for (int64_t done = 0; done < trees.count; done += run) {
    gbt_trees some = trees;
    some.roots += done;
    some.count = static_cast<int32_t>(esp_min(run, trees.count - done));
    gbt_cuda_add_trees(gpu, some, codes, sums);
    if (!gpu.finish() || !esp_poll(gpu.context, ESP_NO_PROGRESS)) return false;
  }
  return gpu.download(scores, sums, cells);
}

bool gbt_cuda_add_model(esp_context *context, const gbt_model *model, const gbt_table *table,
                        double *scores) {
  Gpu gpu;
  gbt_codes codes = {};
  return gpu.open(context) &&
         Arena::fill(gpu, [&](Arena &arena) { codes = gbt_cuda_clone_codes(arena, *table); }) &&
         gbt_cuda_add_model_to_codes(gpu, *model, codes, scores);
}
