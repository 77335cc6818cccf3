cars <- transform(mtcars, cyl = factor(cyl), am = factor(am, labels = c("automatic", "manual")))
mileage <- gbt_fit(mpg ~ log(wt) + hp + cyl, cars, nrounds = 20)
gearbox <- gbt_fit(am ~ wt + cyl, cars, nrounds = 20)
species <- gbt_fit(Species ~ ., iris, nrounds = 10)

test_that("shapviz holds the SHAP values beside the predictors", {
  skip_if_not_installed("shapviz")
  withr::local_pdf(NULL)
  viz <- shapviz::shapviz(mileage, cars, interactions = TRUE)
  expect_equal(rowSums(viz$S) + viz$baseline, predict(mileage, cars))
  expect_equal(as.list(viz$X), list(`log(wt)` = log(cars$wt), hp = cars$hp, cyl = cars$cyl))
  expect_equal(apply(viz$S_inter, 1:2, sum), viz$S)
  expect_no_error(print(shapviz::sv_dependence(viz, "hp")))
  expect_no_error(print(shapviz::sv_waterfall(viz, 1)))

  all <- shapviz::shapviz(species, as.matrix(iris[1, -5]))
  expect_s3_class(all, "mshapviz")
  expect_named(all, levels(iris$Species))
  expect_identical(all$virginica, shapviz::shapviz(species, iris[1, ], which_class = "virginica"))
  link <- predict(species, iris[1, ], "link")[[3]]
  expect_equal(sum(all$virginica$S) + all$virginica$baseline, link)
})

test_that("shapviz takes an offset only if it is one number", {
  skip_if_not_installed("shapviz")
  fit <- gbt_fit(mpg ~ wt + offset(qsec), cars, nrounds = 5)
  expect_refusal(shapviz::shapviz(fit, cars), "offset = 0")
  viz <- shapviz::shapviz(fit, cars, offset = 0)
  expect_equal(rowSums(viz$S) + viz$baseline + cars$qsec, predict(fit, cars))
})

test_that("DALEX knows the kind of model and its predictions", {
  skip_if_not_installed("DALEX")
  explain <- function(...) DALEX::explain(..., verbose = FALSE)
  explainers <- list(
    regression = explain(mileage, cars[-1], cars$mpg),
    classification = explain(gearbox, cars, mtcars$am),
    multiclass = explain(species, iris[-5], iris$Species)
  )
  for (type in names(explainers)) {
    explainer <- explainers[[type]]
    expect_identical(explainer$model_info$type, type)
    expect_identical(explainer$y_hat, predict(explainer$model, explainer$data))
  }
  expect_gt(DALEX::model_performance(explainers$classification)$measures$auc, 0.9)
  parts <- DALEX::predict_parts(explainers$regression, cars[1, -1])
  expect_equal(utils::tail(parts$cumulative, 1), predict(mileage, cars[1, ]))
  first <- explain(gearbox, cars, 1 - mtcars$am, predict_function_target_column = "automatic")
  expect_equal(first$y_hat, 1 - predict(gearbox, cars))
})

test_that("vip shows gbt_importance()", {
  skip_if_not_installed("vip")
  importance <- gbt_importance(mileage)
  expect_identical(vip::vi(mileage)$Variable, importance$feature)
  expect_identical(vip::vi(mileage, type = "cover", sort = FALSE)$Importance, importance$cover)
  expect_s3_class(vip::vip(mileage), "ggplot")
})

test_that("a causal fit becomes an igraph, with its arrows from cause to effect", {
  skip_if_not_installed("igraph")
  withr::local_seed(1)
  rain <- runif(2000)
  x <- data.frame(flow = runif(2000) - 3 * rain, rain, alone = runif(2000))
  fit <- lingam_fit(x)
  graph <- igraph::as.igraph(fit)
  edge <- data.frame(from = "rain", to = "flow", effect = fit$adjacency["flow", "rain"])
  expect_identical(igraph::as_data_frame(graph), edge)
  expect_identical(igraph::V(graph)$name[order(igraph::V(graph)$order)], names(fit$order))
  expect_true(igraph::is_dag(graph))

  grouped <- lingam_fit(x[1:2], group = rep(c("a", "b"), 1000))
  expect_identical(igraph::E(igraph::as.igraph(grouped))$group, c("a", "b"))
  expect_identical(
    igraph::E(igraph::as.igraph(grouped, "b"))$effect, grouped$group_adjacency$b["flow", "rain"]
  )
  series <- lingam_var_fit(diff(log(EuStockMarkets)), lags = 1)
  expect_identical(igraph::as_data_frame(igraph::as.igraph(series)), as.data.frame(series))
})

test_that("each takes a result of gbt_tune() as it does its blend", {
  for (package in c("shapviz", "DALEX", "vip")) skip_if_not_installed(package)
  tuned <- gbt_tune(am ~ wt + cyl, cars, configs = 2, nfold = 2, nrounds = 5, seed = 1)
  explain <- function(fit) {
    DALEX::explain(fit, cars, mtcars$am, verbose = FALSE)[c("y_hat", "model_info")]
  }
  for (use in list(function(fit) shapviz::shapviz(fit, cars), explain, vip::vi)) {
    expect_identical(use(tuned), use(tuned$model))
  }
})
