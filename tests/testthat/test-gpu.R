test_that("gpu_info() agrees with gpu_available() and says what is lacking", {
  info <- gpu_info()
  expect_identical(any(info$cards$usable), gpu_available())
  expect_identical(is.null(info$problem), gpu_available())
  expect_identical(length(info$architectures) > 0, !is.na(info$cuda))
  expect_output(print(info), "CUDA build: .*Threads: .*Vectors: ")
  expect_output(print(info), if (gpu_available()) "cuda:0: .* usable" else "No GPU is usable")
})

test_that("the advice suits the system and the driver", {
  expect_match(missing_toolkit_advice("Windows"), "MSVC.*MinGW.*WSL2")
  expect_match(missing_toolkit_advice("Linux"), "Install the CUDA toolkit")
  expect_match(driver_problem(0L, 13000L), "No NVIDIA driver")
  expect_match(driver_problem(12090L, 13000L), "up to 12.9, but .* built with 13.0")
  expect_null(driver_problem(12000L, 12090L))
  expect_null(driver_problem(13000L, 12090L))
})

test_that("the environment can narrow the vector path", {
  expect_identical(withr::with_envvar(c(ESPALIER_SIMD = "baseline"), gpu_info()$simd), "baseline")
})

test_that("with no card visible, asking for one fails and \"auto\" uses the CPU", {
  skip_if_not_installed("callr")
  seen <- callr::r(function() {
    fit <- function(device) espalier::gbt_fit(mpg ~ ., mtcars, nrounds = 1, device = device)
    list(
      available = espalier::gpu_available(), error = tryCatch(fit("cuda"), error = identity),
      problem = espalier::gpu_info()$problem, card = espalier:::choose_device("auto", Inf),
      device = fit("auto")$device
    )
  }, env = c(callr::rcmd_safe_env(), CUDA_VISIBLE_DEVICES = "-1"))
  expect_false(seen$available)
  expect_s3_class(seen$error, "espalier_error_gpu")
  expect_match(conditionMessage(seen$error), seen$problem, fixed = TRUE)
  expect_identical(seen$card, cpu_device)
  expect_identical(seen$device, "cpu")
})

test_that("a card that does not exist is an error, also through the option", {
  withr::local_options(espalier.device = "cuda:99")
  expect_error(gbt_fit(mpg ~ ., mtcars), "cuda:99", class = "espalier_error_gpu")
})

test_that("\"auto\" takes the GPU only for work that gains from it", {
  skip_without_gpu()
  expect_identical(choose_device("auto", seconds_saved = 100), first_usable_card())
  expect_identical(gbt_fit(mpg ~ ., mtcars, nrounds = 5)$device, "cpu")
})

test_that("the estimate for \"auto\" turns where the measured times cross", {
  params <- gbt_fit(mpg ~ ., mtcars, nrounds = 100, max_depth = 6)$params
  saved <- function(rows, boosters = 1) {
    task <- list(
      params = params, objective = list(name = "squared", outputs = 1),
      bins = list(counts = rep(min(rows, 255), 28)),
      codes = list(rows = rows, dense = raw(28 * rows))
    )
    training_seconds_saved(rep(list(task), boosters), nthreads = 16)
  }
  expect_lt(saved(100), 0)
  expect_gt(saved(1000), 0)
  expect_lt(saved(1e5), cuda_start_seconds)
  expect_gt(saved(1e6), cuda_start_seconds)
  # Sixteen cores keep up with a few small boosters, but not with hundreds.
  expect_lt(saved(5000, boosters = 10), cuda_start_seconds)
  expect_gt(saved(5000, boosters = 1000), cuda_start_seconds)
})

test_that("the number of threads follows the argument, then the option", {
  withr::local_options(espalier.nthreads = 1)
  expect_identical(thread_count(NULL), 1L)
  expect_identical(thread_count(2), 2L)
})

test_that("asking about the cards leaves no context, and does not disturb one in use", {
  skip_without_gpu()
  skip_if_not_installed("callr")
  seen <- callr::r(function() {
    contexts <- function() sum(!espalier:::ask_driver()$cards$idle)
    fit <- function(device, ...) {
      espalier::gbt_fit(mpg ~ ., mtcars, nrounds = 3, seed = 1, device = device, ...)$forest
    }
    asking <- function(link, y) sum(espalier::gpu_info()$cards$usable)
    list(
      available = espalier::gpu_available(), after_available = contexts(),
      cards = espalier::gpu_info()$cards, after_info = contexts(),
      gpu = fit("cuda", eval_metric = asking), cpu = fit("cpu"),
      again = espalier::gpu_info()$cards, after_fit = contexts()
    )
  })
  expect_true(seen$available)
  expect_identical(is.na(seen$cards$free_bytes), !seen$cards$usable)
  expect_identical(seen$again$usable, seen$cards$usable)
  expect_identical(seen$gpu, seen$cpu)
  expect_identical(c(seen$after_available, seen$after_info, seen$after_fit), c(0L, 0L, 1L))
})

test_that("a card that is lost or full gives the same class, whenever that is found", {
  skip_without_gpu()
  found <- cuda_state$found
  withr::defer(assign("found", found, cuda_state))
  cuda_state$usable <- NULL
  full <- with_fault("gpu_memory", 1, function() choose_device("cuda:0", 0))$result
  expect_s3_class(full, "espalier_error_gpu_memory")
  give_up_cuda("It failed.")
  expect_error(choose_device("cuda", 0), "restart R", class = "espalier_error_gpu_lost")
})
