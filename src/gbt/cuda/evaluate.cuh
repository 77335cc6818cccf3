// The watched rows on the card, and their pointwise metrics.
#ifndef ESP_GBT_CUDA_EVALUATE_CUH
#define ESP_GBT_CUDA_EVALUATE_CUH

#include "gbt/cuda/state.cuh"

struct Watch {
  gbt_codes data; // if they are separate
  gbt_outcome outcome;
  double *scores;
  esp_sum *sums;  // for each round since the last collection, and each metric
  int32_t rounds; // how many those are
};

// Once the engine has its scores and knows how many rounds it holds.
void gbt_cuda_lay_out_watch(const Engine &engine, Watch &watch, Arena &arena);

void gbt_cuda_measure(const Engine &engine, Watch &watch);

#endif
