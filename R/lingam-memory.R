# The check that memory can hold what an argument asks for, made before any work. R's own failure
# would name nothing, and Linux may grant the memory and then end the process.

check_memory <- function(bytes, arg, value) {
  if (!memory_holds(bytes)) {
    abort(c(
      paste(
        "{.arg {arg}} is {format(value, scientific = 15)}, for which this call needs about",
        format(signif(bytes, 3), big.mark = ",", decimal.mark = ".", scientific = 15),
        "bytes of memory."
      ),
      "That is more than it can have. Lower {.arg {arg}}."
    ), "espalier_error_memory")
  }
}

memory_holds <- function(bytes) {
  granted <- function() {
    .Call(ffi_lingam_reserve, list(bytes = bytes), runtime())
    bytes < mem.maxVSize() * 2^20
  }
  bytes < 1e7 || tryCatch(granted(), espalier_error_memory = function(error) FALSE)
}
