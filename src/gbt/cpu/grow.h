// The steps of tree/grow.h that need no rows, on the host: plan, search and choose. The two that
// pass over rows are supplied by whoever holds them: this machine's CPU, or a cluster.
#ifndef ESP_GBT_CPU_GROW_H
#define ESP_GBT_CPU_GROW_H

#include "gbt/booster.h"
#include "gbt/cpu/grower.h"
#include "gbt/cpu/search.h"

gbt_capacity gbt_plan_grower(const gbt_groups *groups, const gbt_booster *booster,
                             int64_t pool_bytes);

// Sets all but the first four fields. The grower serves every booster with the same capacity and
// number of trees in a round.
bool gbt_init_grower(esp_context *context, const gbt_groups *groups, const gbt_booster *booster,
                     int64_t pool_bytes, gbt_grower *grower);

// Takes up the booster's arguments.
void gbt_use_grower(gbt_grower *grower, const gbt_booster *booster);

// Sets the parameters of the round's trees, from the drawn rows' exponents, and ranks their
// columns.
void gbt_prepare_trees(gbt_grower *grower, int32_t round, const gbt_exponents *exponents);

// `totals` are as GBT_QUANTISE yields them.
bool gbt_grow_trees(gbt_grower *grower, const gbt_pair *totals);

// The search step, for the current expansions, and then the best split of one of their nodes.
void gbt_search_nodes(gbt_grower *grower);
gbt_split gbt_best_split(const gbt_grower *grower, int32_t expansion, int32_t side);

// The trees of the current round.
gbt_model gbt_round_trees(const gbt_grower *grower);

// Hands them over, and makes room for the next round's.
gbt_grown gbt_collect_trees(gbt_grower *grower);

#endif
