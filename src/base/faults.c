#include "base/faults.h"

static esp_status planned_status;
static int32_t steps_to_go, open_contexts;

int32_t esp_plan_fault(esp_status status, int32_t step) {
  const int32_t unspent = (int32_t)esp_max(0, steps_to_go);
  planned_status = status;
  steps_to_go = step;
  return unspent;
}

bool esp_fault_due(esp_status status) {
  // Boosters that run side by side count their steps on several threads.
  return status == planned_status && __atomic_load_n(&steps_to_go, __ATOMIC_RELAXED) > 0 &&
         __atomic_sub_fetch(&steps_to_go, 1, __ATOMIC_RELAXED) == 0;
}

int32_t esp_count_contexts(int32_t change) {
  return open_contexts += change;
}
