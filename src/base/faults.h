// Failures on demand, so that the tests can walk every error path. The setting belongs to the
// process, since one call from R runs under several contexts.
#ifndef ESP_BASE_FAULTS_H
#define ESP_BASE_FAULTS_H

#include "base/portable.h"
#include "base/status.h"

ESP_BEGIN_C

// Of the steps that can fail with `status`, makes the one numbered `step` from now do so. Zero
// calls it off. Returns how many steps the earlier setting still had to go.
int32_t esp_plan_fault(esp_status status, int32_t step);

// Counts a step that can fail with `status`, and says whether it is to.
bool esp_fault_due(esp_status status);

// Adds to the number of open contexts, and returns it. One that a failure leaves open is a leak.
int32_t esp_count_contexts(int32_t change);

ESP_END_C

#endif
