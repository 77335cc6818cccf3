// Derived columns (gbt/derive.h) on a card. Only the levels' values, a sample of the rows' and the
// finished codes go back to the host.
#include "gbt/derive.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

#include "gbt/cuda/derive_levels.cuh"
#include "gbt/predict/predict_cuda.cuh"

namespace {

__global__ void __launch_bounds__(THREADS)
    read_values(const Columns all, const int32_t *rows, int64_t count, double *to) {
  for (int64_t i = grid_thread(); i < all.learning.count * count; i += grid_threads())
    to[i] = all.value(static_cast<int32_t>(i / count), rows[i % count]);
}

// The features of `to` are the derived ones alone.
__global__ void __launch_bounds__(THREADS)
    encode_values(const Columns all, const gbt_codes to, const double *all_cuts) {
  for (int64_t i = grid_thread(); i < all.learning.count * to.rows; i += grid_threads()) {
    const int64_t row = i % to.rows;
    const gbt_feature feature = to.features[i / to.rows];
    const double value = all.value(static_cast<int32_t>(i / to.rows), row);
    const double *cuts = all_cuts + feature.first_cut;
    int32_t below = 0;
    for (int32_t span = feature.bins - 1; span > 1; span -= span / 2)
      below += cuts[below + span / 2 - 1] < value ? span / 2 : 0;
    gbt_put_code(to.dense + feature.column * to.stride, feature.width, row,
                 isnan(value) ? 0 : below + 1);
  }
}

// On the host.
struct CardValues : gbt_derived_values {
  Gpu gpu;
  const gbt_table *table;
  Columns all;

  Shape shape_for(int64_t items) const {
    return {gpu.blocks_for(items, THREADS, 32), THREADS};
  }
};

bool read_rows(gbt_derived_values *values, const int32_t *rows, int32_t count, double *to) {
  const CardValues &own = *static_cast<CardValues *>(values);
  const int64_t cells = int64_t{own.all.learning.count} * count;
  const int32_t *listed = nullptr;
  double *read = nullptr;
  Arena::fill(own.gpu, [&](Arena &arena) {
    listed = arena.clone(rows, count);
    read = arena.take<double>(cells);
  });
  own.gpu.launch(read_values, own.shape_for(cells), own.all, listed, int64_t{count}, read);
  return own.gpu.download(to, read, cells);
}

bool encode(gbt_derived_values *values, const gbt_table *to) {
  const CardValues &own = *static_cast<CardValues *>(values);
  const int32_t count = own.all.learning.count;
  const gbt_feature *features = to->layout.features + own.table->layout.count;
  const int64_t bytes = gbt_dense_bytes(&to->layout, to->codes.rows);
  gbt_codes codes = to->codes;
  const double *cuts = nullptr;
  Arena::fill(own.gpu, [&](Arena &arena) {
    codes.features = arena.clone(features, count);
    codes.dense = arena.zeroed<uint8_t>(bytes);
    cuts =
        arena.clone(to->layout.cuts, features[count - 1].first_cut + features[count - 1].bins - 2);
  });
  own.gpu.launch(encode_values, own.shape_for(count * codes.rows), own.all, codes, cuts);
  if (own.gpu.download(to->codes.dense, codes.dense, bytes)) gbt_copy_codes(own.table, to);
  return own.gpu.ok();
}

// The operands of all columns in one array, so that they take one copy each way.
struct Operands {
  double *host, *card;
  int64_t count;
  gbt_derived *columns; // on the host, pointing to the card's array

  // Calls `visit(index, side, first, count)` for those of each column and source.
  template <class Visit>
  static int64_t for_each(const gbt_learning &learning, Visit visit) {
    int64_t first = 0;
    for (int32_t index = 0; index < learning.count; index++) {
      for (int32_t side = 0; side < 2; side++) {
        const int32_t source = learning.columns[index].sources[side];
        if (source == GBT_NONE) continue;
        visit(index, side, first, learning.codes.features[source].bins);
        first += learning.codes.features[source].bins;
      }
    }
    return first;
  }

  Operands(esp_context *context, const gbt_learning &learning) {
    count = for_each(learning, [](auto...) {});
    host = ESP_NEW(context, double, count);
    columns = ESP_NEW(context, gbt_derived, learning.count);
    if (!columns) return;
    for_each(learning, [&](int32_t index, int32_t side, int64_t first, int32_t codes) {
      columns[index] = learning.columns[index];
      memcpy(host + first, columns[index].operands[side], codes * sizeof *host);
    });
  }

  // Returns the columns on the card.
  gbt_derived *lay_out(Arena &arena, const gbt_learning &learning) {
    card = arena.clone(host, count);
    for_each(learning, [&](int32_t index, int32_t side, int64_t first, int32_t) {
      columns[index].operands[side] = card ? card + first : nullptr;
    });
    return arena.clone(columns, learning.count);
  }

  void fetch_means(const Gpu &gpu, const gbt_learning &learning) const {
    gpu.download(host, card, count);
    for_each(learning, [&](int32_t index, int32_t side, int64_t first, int32_t) {
      if (columns[index].kind == GBT_WITHIN) learning.columns[index].operands[side] = host + first;
    });
  }
};

// CUB's two steps, which only measure their memory while there is none.
struct LevelLists {
  char *memory;
  size_t bytes;
  int32_t *listed;

  size_t sort(const Gpu &gpu, const Columns &all) const {
    size_t needed = bytes;
    const int32_t bits = 64 - __builtin_clz(all.learning.count);
    if (!gpu.ok()) return 0;
    gpu.check(cub::DeviceRadixSort::SortPairs(memory, needed, all.unsorted_keys, all.keys,
                                              all.unsorted_rows, all.rows,
                                              static_cast<int32_t>(all.cells), 0, bits, gpu.stream),
              "sorting levels");
    return needed;
  }

  size_t select(const Gpu &gpu, const Columns &all) const {
    size_t needed = bytes;
    if (!gpu.ok()) return 0;
    gpu.check(cub::DeviceSelect::If(memory, needed, all.levels, listed,
                                    static_cast<int32_t>(all.cells), IsListed{}, gpu.stream),
              "listing levels");
    return needed;
  }
};

// Gives each column that is looked up its keys and values.
void fetch_levels(const Gpu &gpu, const Level *on_card, const int32_t *listed,
                  const int32_t *with_levels, const gbt_learning &learning) {
  int32_t count = 0;
  gpu.download(&count, listed, 1);
  Level *levels = ESP_NEW(gpu.context, Level, count);
  double *keys = ESP_NEW(gpu.context, double, count), *values = ESP_NEW(gpu.context, double, count);
  if (!gpu.download(levels, on_card, count)) return;
  for (int32_t j = 0; j < learning.count; j++) learning.columns[j].key_count = 0;
  for (int32_t i = 0; i < count; i++) {
    gbt_derived &column = learning.columns[with_levels[levels[i].key >> 32]];
    if (column.key_count++ == 0) column.keys = keys + i, column.values = values + i;
    keys[i] = static_cast<uint32_t>(levels[i].key);
    values[i] = levels[i].value;
  }
}

} // namespace

gbt_derived_values *gbt_cuda_learn_derived(esp_context *context, const gbt_table *table,
                                           const gbt_learning *learning) {
  const gbt_learning &host = *learning;
  const int64_t rows = table->codes.rows;
  Operands operands(context, host);
  CardValues *own = ESP_NEW(context, CardValues, 1);
  int32_t *with_levels = ESP_NEW(context, int32_t, host.count), place_count = 0;
  int32_t *places = ESP_NEW(context, int32_t, host.count);
  if (!places || !own->gpu.open(context)) return nullptr;
  for (int32_t j = 0; j < host.count; j++) {
    if (gbt_has_levels(&host.columns[j])) with_levels[places[j] = place_count++] = j;
  }
  const Gpu &gpu = own->gpu;
  Columns &all = own->all;
  all.learning = host;
  all.cells = place_count * rows;
  if (all.cells > INT32_MAX) return nullptr;
  LevelLists lists = {};
  lists.bytes = esp_max(lists.sort(gpu, all), lists.select(gpu, all));
  const auto lay_out = [&](Arena &arena) {
    gbt_learning &card = all.learning;
    card.codes = gbt_cuda_clone_codes(arena, *table);
    card.weights = arena.clone(host.weights, rows);
    card.inner_folds = arena.clone(host.inner_folds, rows);
    card.gradients = arena.clone(host.gradients, host.output_count * rows);
    card.priors = arena.clone(host.priors, host.output_count * (host.folds + int64_t{1}));
    card.columns = operands.lay_out(arena, host);
    card.outputs = arena.clone(host.outputs, host.count);
    all.with_levels = arena.clone(with_levels, place_count);
    all.places = arena.clone(places, host.count);
    all.unsorted_keys = arena.take<uint64_t>(all.cells);
    all.keys = arena.take<uint64_t>(all.cells);
    all.unsorted_rows = arena.take<int32_t>(all.cells);
    all.rows = arena.take<int32_t>(all.cells);
    all.levels = arena.take<Level>(all.cells);
    all.row_values = arena.take<double>(all.cells);
    lists.memory = arena.take<char>(static_cast<int64_t>(lists.bytes));
    lists.listed = arena.zeroed<int32_t>(1);
  };
  // Reading and encoding take at most a value and a code for each row of every column.
  const int64_t later =
      12 * (host.count + 1) * (rows + 256) + gbt_dense_bytes(&table->layout, rows);
  const int64_t needed = Arena::measure(gpu, lay_out) + 2 * later;
  if (needed > gpu.room() || !Arena::fill(gpu, lay_out)) return nullptr;
  *static_cast<gbt_derived_values *>(own) = {read_rows, encode};
  own->table = table;
  if (all.cells == 0) return own;
  gpu.launch(list_cells, own->shape_for(all.cells), all);
  lists.sort(gpu, all);
  gpu.launch(start_means, {static_cast<uint32_t>(host.count), WARP}, all);
  gpu.launch(learn_levels, own->shape_for(all.cells), all);
  lists.select(gpu, all);
  fetch_levels(gpu, all.levels, lists.listed, with_levels, host);
  operands.fetch_means(gpu, host);
  return gpu.ok() ? own : nullptr;
}
