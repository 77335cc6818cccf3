# A worker's side of training; see gbt-cluster.R.

keep_shard <- function(shard) {
  worker$shard <- shard
  NULL
}

first_row_of <- function(layout) {
  sum(layout$rows[seq_len(worker$number - 1)])
}

open_shard <- function(common, layout) {
  if (layout$rows[worker$number] == 0) {
    return(NULL)
  }
  task <- with_shard(common, worker$shard)
  task$shard <- c(cluster_totals(layout), first_row = first_row_of(layout))
  worker$task <- task
  card <- choose_device(worker$device, training_seconds_saved(list(task), worker$nthreads))
  or_on_cpu(function() open_shard_on(card), function() NULL)
}

open_shard_on <- function(card) {
  close_sessions(worker$sessions)
  worker$card <- card
  worker$session <- table_session(worker_backend(), worker$task, card)
  .Call(ffi_gbt_start_worker, list(worker$task), runtime(session = worker$session))
}

# All the GPU memory of a fit is claimed by the time that its first round starts. If that fails
# under "auto", no state is lost yet, so the shard is opened again on the CPU and `retry` runs
# there.
or_on_cpu <- function(work, retry = work) {
  tryCatch(work(), espalier_error_gpu_memory = function(error) {
    if (worker$device != "auto") stop(error)
    open_shard_on(cpu_device)
    # Later, as when the level sets outgrow the card, the shard has lost its place in the fit.
    tryCatch(retry(), espalier_error_internal = function(lost) stop(error))
  })
}

serve_shard <- function(message) {
  if (is.null(worker$session)) {
    return(list(device = NA_character_))
  }
  reply <- or_on_cpu(function() {
    .Call(ffi_gbt_serve_shard, list(message = message), runtime(session = worker$session))
  })
  list(reply = reply, device = device_name(worker$card))
}

worker_backend <- function() {
  mget(c("device", "nthreads", "sessions"), worker)
}
