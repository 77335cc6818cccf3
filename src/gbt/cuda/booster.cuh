// A booster's own memory on the card, whether it has the card to itself or runs beside others: its
// arguments, outcome and scores, and the log in which its finished trees wait for the host.
#ifndef ESP_GBT_CUDA_BOOSTER_CUH
#define ESP_GBT_CUDA_BOOSTER_CUH

#include "gbt/cuda/state.cuh"

struct Backend : gbt_backend {
  Gpu gpu;
  CardMemory *table_memory; // holds none if the table is streamed
  gbt_codes codes;          // the table on the card; if it is streamed, only its features and size
  const int32_t *order;
  esp_vector *nodes, *routes, *values, *level_sets, *lines, *terms, *metric_sums,
      *scores; // on the host
};

static inline bool is_resident(const Backend &backend) {
  return backend.table_memory->start != nullptr;
}

// Copies an array to the host, where it lasts until the vector is used again.
template <class T>
T *fetch(const Gpu &gpu, esp_vector *vector, const T *device, int64_t count) {
  vector->count = 0;
  T *host = count > 0 ? static_cast<T *>(esp_vector_grow(gpu.context, vector, count)) : nullptr;
  if (host) gpu.download(host, device, count);
  return host;
}

// Sets all that needs no memory on the card. Its histograms may take `pool_bytes`.
void gbt_cuda_describe(const Gpu &gpu, gbt_booster &booster, bool side_by_side, int64_t pool_bytes,
                       Workspace &workspace);

void gbt_cuda_lay_out_booster(Workspace &workspace, Arena &arena);

// The most that one round adds to the log.
int64_t gbt_cuda_round_nodes(const State &state);
int64_t gbt_cuda_round_bytes(const Workspace &workspace);
void gbt_cuda_lay_out_log(Workspace &workspace, Arena &arena, int64_t rounds);

// Sets its round and scores, once it has its memory.
void gbt_cuda_start_booster(const Workspace &workspace);

// The trees in the log, unless the booster drops them and has no vector leaves to make of them.
bool gbt_cuda_fetch_trees(const Workspace &workspace, const GrownCounts &counts, gbt_grown &grown);

bool gbt_cuda_admit(gbt_backend *backend, gbt_booster *boosters, int32_t count);

// Gives each booster of the set its own stream and scratch memory, for so many `multiprocessors`.
// False without a failure if they would take more than half of the card's room.
bool gbt_cuda_admit_apart(gbt_set *set, int32_t multiprocessors);

// The first function chooses between the next two. Each may leave the set to take turns.
void gbt_cuda_admit_side_by_side(gbt_set *set);
void gbt_cuda_admit_overlapped(gbt_set *set);
void gbt_cuda_admit_in_blocks(gbt_set *set, Workspace *described);
bool gbt_cuda_suits_block(const Workspace &workspace);

constexpr int32_t MOST_OVERLAPPED = 32;

#endif
