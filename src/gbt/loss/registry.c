#include "gbt/loss/registry.h"

const gbt_loss gbt_losses[GBT_LOSSES] = {
#define GBT_LOSS(loss, kind, ...) {.name = #loss, __VA_ARGS__},
#include "gbt/loss/list.h"
#undef GBT_LOSS
};
