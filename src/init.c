#include "r/entry.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include "base/threads.h"

// The cast through void (*)(void) is the one that compilers accept between function types.
#define REGISTER(name) {"ffi_" #name, (DL_FUNC)(void (*)(void))ffi_##name, 2},

static const R_CallMethodDef entries[] = {ESP_R_ENTRIES(REGISTER){NULL, NULL, 0}};

attribute_visible void R_init_espalier(DllInfo *library) {
  R_registerRoutines(library, NULL, entries, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
  esp_threads_init();
}
