// What the losses that look beyond one row keep on the card.
#ifndef ESP_GBT_CUDA_GRADIENT_CUH
#define ESP_GBT_CUDA_GRADIENT_CUH

#include "gbt/cuda/state.cuh"
#include "gbt/tree/refit.h"

struct Ranking {
  gbt_queries queries;
  gbt_document *documents; // two for each place
};

// Each of these claims memory only under its own losses, and once the engine has its outcome.
gbt_cox gbt_cuda_lay_out_cox(const Engine &engine, Arena &arena);
Ranking gbt_cuda_lay_out_ranking(const Engine &engine, Arena &arena);
gbt_refit gbt_cuda_lay_out_refit(const Engine &engine, Arena &arena);

void gbt_cuda_derive_cox(const Engine &engine, const gbt_cox &cox);
void gbt_cuda_derive_ranking(const Engine &engine, const Ranking &ranking);
void gbt_cuda_refit(const Engine &engine, const gbt_refit &refit);

#endif
