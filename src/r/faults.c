// The tests' handle on base/faults.h.
#include "base/faults.h"
#include "r/entry.h"
#include "r/values.h"

static SEXP plan_fault(esp_context *context, SEXP arguments) {
  (void)context;
  const esp_status status = esp_r_choice(arguments, "kind", esp_r_status_names, ESP_STOPPED);
  const char *names[] = {"unspent", "held", ""};
  SEXP result = PROTECT(Rf_mkNamed(INTSXP, names));
  INTEGER(result)[0] = esp_plan_fault(status, esp_r_int(arguments, "step"));
  INTEGER(result)[1] = (int32_t)esp_min(esp_bytes_held(), INT32_MAX);
  UNPROTECT(1);
  return result;
}

ESP_R_ENTRY(plan_fault)
