# Messages are cli templates. A user's text must reach them as a `{value}`, never pasted in, so
# that it is not evaluated.

abort <- function(message, class = NULL, env = parent.frame()) {
  stop(errorCondition(format_message(message, env), class = c(class, "espalier_error")))
}

warn <- function(message, class = NULL, env = parent.frame()) {
  warning(warningCondition(format_message(message, env), class = c(class, "espalier_warning")))
}

# One line for each element, never wrapped, so that a message does not depend on the console.
format_message <- function(message, env) {
  lines <- vapply(message, function(line) cli::format_inline(line, .envir = env), "")
  paste(cli::ansi_strip(gsub("\\s*\n\\s*", " ", lines)), collapse = "\n")
}

# cli::pluralize() would need the glue package.
count_of <- function(count, noun) {
  paste(format(count, big.mark = ",", scientific = FALSE), paste0(noun, if (count != 1) "s"))
}

# Called from C, after everything that the failed call held has been released.
abort_from_core <- function(kind, message) {
  if (kind == "gpu_lost") {
    message <- give_up_cuda(message)
  }
  kinds <- c(kind, if (startsWith(kind, "gpu_")) "gpu")
  abort("{message}", class = paste0("espalier_error_", kinds))
}
