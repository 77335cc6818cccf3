// A table that is too large for the card. It lies in pinned memory of the host, and every step of
// growth passes over it in blocks of rows (stream_rows.cu).
//
// The card keeps as many blocks as it has room for, and receives one while it works on another.
// Passes go forwards and backwards in turn, so each begins with the blocks that the last one left.
#ifndef ESP_GBT_CUDA_STREAM_CUH
#define ESP_GBT_CUDA_STREAM_CUH

#include "gbt/predict/row_blocks.cuh"

class Stream {
public:
  // With fewer blocks on the card, copying would often wait for the kernels.
  static constexpr int64_t LEAST_PLACES = 3;

  // Belongs to the context. NULL on failure.
  static Stream *open(const Gpu &gpu, const RowBlocks &blocks);

  // Calls `visit(codes, first_row)`, which queues kernels on `gpu`, for each block.
  template <class Visit>
  void pass(const Gpu &gpu, const gbt_feature *features, Visit visit) {
    if (!memory->start && !take_memory(gpu)) return;
    for (int64_t k = 0; k < blocks.count && gpu.ok(); k++) {
      const int64_t block = backwards ? blocks.count - 1 - k : k;
      visit(blocks.codes(block, fetch(gpu, block), features), blocks.first_row(block));
      gpu.record(places[block % place_count].used);
    }
    backwards = !backwards;
  }

  // Until the next pass, since the blocks take all the room that the card has.
  void give_back_memory() {
    memory->give_back();
  }

private:
  // For one block on the card.
  struct Place {
    int64_t block;
    cudaEvent_t filled, used;
  };

  bool take_memory(const Gpu &gpu);
  char *fetch(const Gpu &gpu, int64_t block);

  Gpu copier;
  RowBlocks blocks;
  CardMemory *memory;
  Place *places;
  int64_t place_count, most_places;
  bool backwards;
};

#endif
