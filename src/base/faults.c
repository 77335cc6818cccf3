#include "base/faults.h"

static esp_status planned_status;
static int32_t steps_to_go, open_contexts;

int32_t esp_plan_fault(esp_status status, int32_t step) {
  const int32_t unspent = steps_to_go;
  planned_status = status;
  steps_to_go = step;
  return unspent;
}

bool esp_fault_due(esp_status status) {
  return steps_to_go > 0 && status == planned_status && --steps_to_go == 0;
}

int32_t esp_count_contexts(int32_t change) {
  return open_contexts += change;
}
