# Errors, warnings and progress bars.
#
# Messages are cli templates. A user's text must reach them as a `{value}`, never pasted in, so
# that it is not evaluated.

# The default class is the core's for the same fault, so that it does not matter which finds it.
abort <- function(message, class = "espalier_error_input", env = parent.frame()) {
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
  abort("{message}", class = core_classes(kind))
}

core_classes <- function(kind) {
  wider <- list(gpu_memory = c("gpu", "memory"), gpu_lost = "gpu")
  paste0("espalier_error_", c(kind, wider[[kind]]))
}

error_kinds <- function(error) {
  grep("^espalier_error_", class(error), value = TRUE)
}

# A function of the finished share for `runtime(progress =)`, or NULL where no bar is wanted. The
# bar appears only once the work has lasted a while, and goes when the frame `env` ends.
progress_bar <- function(name, env = parent.frame()) {
  wanted <- getOption("espalier.progress", interactive())
  if (!isTRUE(wanted) || isTRUE(getOption("knitr.in.progress"))) {
    return(NULL)
  }
  steps <- 1000
  bar <- cli::cli_progress_bar(name, total = steps, current = FALSE, .envir = env)
  # cli closes a bar that reaches its total, and a later update would then be an error.
  function(done, status = NULL) {
    cli::cli_progress_update(id = bar, set = min(floor(done * steps), steps - 1), status = status)
  }
}
