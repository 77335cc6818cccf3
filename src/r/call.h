// The boundary between R and the core. R leaves a function by a long jump on any error or
// interrupt; the core, with its threads and C++ frames, must only ever return.
#ifndef ESP_R_CALL_H
#define ESP_R_CALL_H

#include "r/values.h"

// The work of an entry point. It may use R's API freely, and its result is ignored on failure.
typedef SEXP esp_r_body(esp_context *context, SEXP arguments);

// Runs `body` under a context made from `runtime`, the list that R's runtime() builds. Closes the
// context however the body ends, then raises any failure as an R condition.
//
// If `runtime` has a session, the body runs under that session's context, which stays open. A
// session is how a table stays on its device from one .Call to the next. R closes it on leaving the
// user's call, so no fit or other result holds a pointer.
SEXP esp_r_run(esp_r_body *body, SEXP arguments, SEXP runtime);

// Where the session keeps a pointer for its entry points. NULL if the call has no session.
void **esp_r_session_data(const esp_context *context);

// Keeps an R object alive for the session, in place of the last one in this slot.
enum { ESP_R_KEPT_SLOTS = 2 };
void esp_r_keep(const esp_context *context, int32_t slot, SEXP object);

// An R function from a double vector to list(value), as the core can call it. R's NULL gives a
// callback that is not set.
esp_callback esp_r_function(SEXP function);

// Runs R code on behalf of the core. If R jumps out of it, this stops the context and returns
// false, and the jump resumes once the core has returned.
bool esp_r_callback(esp_context *context, SEXP (*callback)(void *data), void *data);

// Defines the entry point ffi_<name> from the esp_r_body called <name>. init.c registers it.
#define ESP_R_ENTRY(name)                                                                          \
  SEXP ffi_##name(SEXP arguments, SEXP runtime) {                                                  \
    return esp_r_run(name, arguments, runtime);                                                    \
  }

#endif
