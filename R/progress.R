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
