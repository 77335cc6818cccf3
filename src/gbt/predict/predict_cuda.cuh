// What prediction on a card shares with training there.
#ifndef ESP_GBT_PREDICT_PREDICT_CUDA_CUH
#define ESP_GBT_PREDICT_PREDICT_CUDA_CUH

#include "cuda/arena.cuh"
#include "gbt/data/route.h"

gbt_codes gbt_cuda_clone_codes(Arena &arena, const gbt_table &table);

// All of these are in the card's memory.
void gbt_cuda_add_trees(const Gpu &gpu, const gbt_trees &trees, const gbt_codes &codes,
                        double *scores);

// Only `codes` are in the card's memory.
bool gbt_cuda_add_model_to_codes(const Gpu &gpu, const gbt_model &model, const gbt_codes &codes,
                                 double *scores);
bool gbt_cuda_weigh_leaves(const Gpu &gpu, const gbt_model &model, const gbt_codes &codes,
                           const int64_t *weights, int64_t *sums);

#endif
