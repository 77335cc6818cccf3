#include "r/call.h"

#include <setjmp.h>

#include "base/threads.h"
#include "r/values.h"

typedef struct {
  esp_context context;
  esp_r_body *body;
  SEXP arguments;
  SEXP progress;     // an R function of the finished share, or NULL
  SEXP pending_jump; // where R was going when a callback was cut short
  double done;
} call_state;

static void return_to_callback(void *landing, Rboolean jumping) {
  if (jumping) longjmp(*(jmp_buf *)landing, 1);
}

bool esp_r_callback(esp_context *context, SEXP (*callback)(void *data), void *data) {
  if (!esp_ok(context)) return false;
  const call_state *state = context->caller;
  jmp_buf landing;
  if (setjmp(landing)) {
    context->status = ESP_STOPPED;
    return false;
  }
  R_UnwindProtect(callback, data, return_to_callback, &landing, state->pending_jump);
  return esp_ok(context);
}

static SEXP check_in(void *data) {
  const call_state *state = data;
  R_CheckUserInterrupt();
  if (state->progress != R_NilValue && state->done >= 0) {
    SEXP done = PROTECT(Rf_ScalarReal(state->done));
    Rf_eval(PROTECT(Rf_lang2(state->progress, done)), R_BaseEnv);
    UNPROTECT(2);
  }
  return R_NilValue;
}

static bool poll_r(void *caller, double done) {
  call_state *state = caller;
  state->done = done;
  return esp_r_callback(&state->context, check_in, state);
}

static SEXP run_body(void *data) {
  call_state *state = data;
  return state->body(&state->context, state->arguments);
}

static void release_context(void *data) {
  esp_close(data);
}

const char *const esp_r_status_names[ESP_STOPPED] = {[ESP_OK] = "none",
                                                     [ESP_ERROR_INPUT] = "input",
                                                     [ESP_ERROR_MEMORY] = "memory",
                                                     [ESP_ERROR_GPU] = "gpu",
                                                     [ESP_ERROR_GPU_MEMORY] = "gpu_memory",
                                                     [ESP_ERROR_GPU_LOST] = "gpu_lost",
                                                     [ESP_ERROR_INTERNAL] = "internal"};

void esp_r_raise(const esp_context *context) {
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("espalier"))));
  SEXP kind = PROTECT(Rf_mkString(esp_r_status_names[context->status]));
  SEXP message = PROTECT(Rf_mkString(context->message));
  Rf_eval(PROTECT(Rf_lang3(Rf_install("abort_from_core"), kind, message)), package);
  UNPROTECT(5);
}

SEXP esp_r_run(esp_r_body *body, SEXP arguments, SEXP runtime) {
  const int32_t device = esp_r_int(runtime, "device"), threads = esp_r_int(runtime, "threads");
  call_state state = {.body = body,
                      .arguments = arguments,
                      .progress = esp_r_field(runtime, "progress"),
                      .pending_jump = PROTECT(R_MakeUnwindCont())};
  state.context = esp_open(device, esp_threads_allowed(threads));
  state.context.poll = poll_r;
  state.context.caller = &state;
  SEXP result = PROTECT(R_ExecWithCleanup(run_body, &state, release_context, &state.context));
  if (state.context.status == ESP_STOPPED) R_ContinueUnwind(state.pending_jump);
  if (!esp_ok(&state.context)) esp_r_raise(&state.context);
  UNPROTECT(2);
  return result;
}
