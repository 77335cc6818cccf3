// Adding trees to scores, a thread to a row and output.
#include "gbt/cuda/state.cuh"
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

gbt_codes gbt_cuda_clone_data(Arena &arena, const gbt_layout *layout, const gbt_codes *data) {
  gbt_codes clone = *data;
  clone.features = arena.clone(layout->features, layout->count);
  clone.dense = arena.clone(data->dense, gbt_dense_bytes(layout, data->rows));
  if (!data->row_starts) return clone;
  clone.row_starts = arena.clone(data->row_starts, data->rows + 1);
  clone.entries = arena.clone(data->entries, data->row_starts[data->rows]);
  return clone;
}

void gbt_cuda_add_trees(const Gpu &gpu, const gbt_trees &trees, const gbt_codes &data,
                        double *scores) {
  const dim3 blocks(gpu.blocks_for(data.rows, THREADS, 64), esp_min(trees.outputs, 1024));
  gpu.launch(add_trees, {blocks, THREADS}, trees, data, scores);
}

bool gbt_cuda_add_model(esp_context *context, const gbt_model *model, const gbt_layout *layout,
                        const gbt_codes *data, double *scores) {
  Gpu gpu;
  gbt_trees trees = model->trees;
  gbt_codes codes = {};
  double *sums = nullptr;
  const int64_t cells = data->rows * trees.outputs;
  const auto lay_out = [&](Arena &arena) {
    codes = gbt_cuda_clone_data(arena, layout, data);
    trees.routes = arena.clone(model->trees.routes, model->nodes);
    trees.values = arena.clone(model->trees.values, model->nodes);
    trees.level_sets = arena.clone(model->trees.level_sets, model->level_words);
    trees.roots = arena.clone(model->trees.roots, trees.count);
    sums = arena.clone(scores, cells);
  };
  if (!gpu.open(context) || !Arena::fill(gpu, lay_out)) return false;
  const int64_t run = trees.outputs * esp_max(1, WALKS_PER_LAUNCH / cells);
  for (int64_t done = 0; done < trees.count; done += run) {
    gbt_trees some = trees;
    some.roots += done;
    some.count = static_cast<int32_t>(esp_min(run, trees.count - done));
    gbt_cuda_add_trees(gpu, some, codes, sums);
    if (!gpu.finish() || !esp_poll(context, ESP_NO_PROGRESS)) return false;
  }
  return gpu.download(scores, sums, cells);
}
