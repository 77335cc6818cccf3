// A table that passes through a card in blocks of rows. There each block is a table of its own.
#ifndef ESP_GBT_PREDICT_ROW_BLOCKS_CUH
#define ESP_GBT_PREDICT_ROW_BLOCKS_CUH

#include "cuda/gpu.cuh"
#include "gbt/data/table.h"

struct RowBlocks {
  const gbt_layout *layout;
  gbt_codes host;
  int64_t count, rows; // each block but the last has so many
  int64_t bytes;       // of the largest one's codes

  // The fewest blocks, or nearly, of which each fits in `room` with `row_bytes` more for each row.
  static RowBlocks within(const gbt_table &table, int64_t room, int64_t row_bytes) {
    RowBlocks blocks = {&table.layout, table.codes, 0, 0, 0};
    for (int64_t wanted = 1;; wanted += 1 + wanted / 8) {
      blocks.divide(wanted);
      if (blocks.bytes + blocks.rows * row_bytes <= room || blocks.rows <= LEAST_ROWS)
        return blocks;
    }
  }

  int64_t first_row(int64_t block) const {
    return esp_min(block * rows, host.rows);
  }

  // A block's codes, as they lie in `memory`. `features` are on the card too.
  gbt_codes codes(int64_t block, char *memory, const gbt_feature *features) const {
    const int64_t first = first_row(block), own = first_row(block + 1) - first;
    gbt_codes codes = {features, own,    gbt_stride(own), reinterpret_cast<uint8_t *>(memory),
                       nullptr,  nullptr};
    if (!host.row_starts) return codes;
    codes.row_starts = reinterpret_cast<int32_t *>(memory + gbt_dense_bytes(layout, own));
    // The rows' starts still count the entries of the whole table.
    codes.entries = codes.row_starts + own + 1 - host.row_starts[first];
    return codes;
  }

  void upload(const Gpu &gpu, int64_t block, char *memory) const {
    const gbt_codes to = codes(block, memory, nullptr);
    const int64_t first = first_row(block), padded = ROW_STEP * esp_ceil_div(to.rows, ROW_STEP);
    if (layout->narrow > 0)
      gpu.send_columns(to.dense, to.stride, host.dense + first, host.stride, padded,
                       layout->narrow);
    for (int32_t place = layout->narrow; place < layout->narrow + layout->wide; place++) {
      const gbt_feature &feature = layout->features[layout->order[place]];
      gpu.send(to.dense + feature.column * to.stride,
               host.dense + feature.column * host.stride + first * feature.width,
               padded * feature.width);
    }
    if (!host.row_starts) return;
    const int32_t *starts = host.row_starts + first;
    gpu.send(to.row_starts, starts, to.rows + 1);
    gpu.send(to.entries + *starts, host.entries + *starts, starts[to.rows] - *starts);
  }

private:
  // Columns are padded to a multiple of the step.
  static constexpr int64_t ROW_STEP = 64, LEAST_ROWS = 1024;

  void divide(int64_t wanted) {
    rows = ROW_STEP * esp_max(1, esp_ceil_div(host.rows, wanted * ROW_STEP));
    count = esp_ceil_div(host.rows, rows);
    int64_t words = 0;
    for (int64_t block = 0; host.row_starts && block < count; block++) {
      words = esp_max(words, rows + 1 + host.row_starts[first_row(block + 1)] -
                                 host.row_starts[first_row(block)]);
    }
    bytes = gbt_dense_bytes(layout, rows) + ROW_STEP * esp_ceil_div(4 * words, ROW_STEP);
  }
};

#endif
