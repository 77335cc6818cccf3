#include "gbt/cuda/stream.cuh"

#include "base/threads.h"

namespace {

template <class T>
T *pinned_copy(const Gpu &gpu, const T *from, int64_t count) {
  const int64_t bytes = count * static_cast<int64_t>(sizeof(T));
  void *pinned = gpu.allocate_pinned(bytes);
  esp_parallel_copy(gpu.context, pinned, from, bytes);
  return static_cast<T *>(pinned);
}

} // namespace

Stream *Stream::open(const Gpu &gpu, const RowBlocks &blocks) {
  Stream *stream = ESP_NEW(gpu.context, Stream, 1);
  if (!stream || !stream->copier.open(gpu.context)) return nullptr;
  const gbt_codes &host = blocks.host;
  gbt_codes &pinned = (stream->blocks = blocks).host;
  pinned.dense = pinned_copy(gpu, host.dense, gbt_dense_bytes(blocks.layout, host.rows));
  if (host.row_starts) {
    pinned.row_starts = pinned_copy(gpu, host.row_starts, host.rows + 1);
    pinned.entries = pinned_copy(gpu, host.entries, host.row_starts[host.rows]);
  }
  stream->most_places = esp_min(blocks.count, esp_max(1, gpu.room() / blocks.bytes));
  stream->places = ESP_NEW(gpu.context, Place, stream->most_places);
  for (int64_t k = 0; k < stream->most_places && gpu.ok(); k++)
    stream->places[k] = {GBT_NONE, gpu.new_event(), gpu.new_event()};
  stream->memory = gpu.new_memory();
  return gpu.ok() ? stream : nullptr;
}

bool Stream::take_memory(const Gpu &gpu) {
  place_count = esp_max(1, esp_min(gpu.room() / blocks.bytes, most_places));
  for (int64_t k = 0; k < place_count; k++) places[k].block = GBT_NONE;
  return gpu.fill(memory, place_count * blocks.bytes);
}

char *Stream::fetch(const Gpu &gpu, int64_t block) {
  Place &place = places[block % place_count];
  char *codes = memory->start + block % place_count * blocks.bytes;
  if (place.block == block) return codes;
  place.block = block;
  copier.wait(place.used);
  blocks.upload(copier, block, codes);
  copier.record(place.filled);
  gpu.wait(place.filled);
  return codes;
}
