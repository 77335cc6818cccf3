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
  open_on(choose_device(worker$device, training_seconds_saved(task, worker$nthreads)))
}

open_on <- function(card) {
  worker$card <- card
  worker$handle <- .Call(ffi_gbt_open_shard, worker$task, runtime(card, worker$nthreads))
  worker$close <- function() .Call(ffi_gbt_close_shard, list(handle = worker$handle), runtime())
  NULL
}

# The first message of a fit allocates all the GPU memory that it needs. If that fails under "auto",
# no state is lost yet, so the shard is opened again on the CPU.
serve_shard <- function(message) {
  if (is.null(worker$handle)) {
    return(list(device = NA_character_))
  }
  serve <- function() {
    .Call(ffi_gbt_serve_shard, list(handle = worker$handle, message = message), runtime())
  }
  reply <- tryCatch(serve(), espalier_error_gpu_memory = function(error) {
    if (worker$device != "auto") stop(error)
    open_on(cpu_device)
    serve()
  })
  list(reply = reply, device = device_name(worker$card))
}

worker_backend <- function() {
  list(device = worker$device, nthreads = worker$nthreads, cluster = NULL)
}
