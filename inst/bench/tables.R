# Real tables for judging accuracy with default arguments. Their packages' help pages credit the
# sources. `drop` names identifiers, and columns that give the outcome away.

real_table <- function(package, outcome, drop = NULL, folds = 3) {
  list(package = package, outcome = outcome, drop = drop, folds = folds)
}

table_groups <- list(
  core = list(
    ames = real_table("modeldata", "Sale_Price"),
    attrition = real_table("modeldata", "Attrition"),
    concrete = real_table("modeldata", "compressive_strength"),
    credit_data = real_table("modeldata", "Status"),
    hpc_data = real_table("modeldata", "class"),
    mlc_churn = real_table("modeldata", "churn"),
    Satellite = real_table("mlbench", "classes"),
    Servo = real_table("mlbench", "Class")
  ),
  further = list(
    BostonHousing = real_table("mlbench", "medv"),
    BreastCancer = real_table("mlbench", "Class", "Id"),
    car_prices = real_table("modeldata", "Price"),
    check_times = real_table("modeldata", "check_time", "package", folds = 1),
    diamonds = real_table("ggplot2", "price", folds = 1),
    Glass = real_table("mlbench", "Type"),
    Ionosphere = real_table("mlbench", "Class"),
    lending_club = real_table("modeldata", "Class", folds = 1),
    LetterRecognition = real_table("mlbench", "lettr", folds = 1),
    meats = real_table("modeldata", "fat", c("water", "protein"), folds = 1),
    nlschools = real_table("MASS", "lang"),
    PimaIndiansDiabetes2 = real_table("mlbench", "diabetes"),
    Sacramento = real_table("modeldata", "price"),
    stackoverflow = real_table("modeldata", "Remote", folds = 1),
    Vehicle = real_table("mlbench", "Class")
  ),
  # No rule was adjusted on these.
  unseen = list(
    biomass = real_table("modeldata", "HHV", c("sample", "dataset")),
    cells = real_table("modeldata", "class", "case", folds = 1),
    Chicago = real_table("modeldata", "ridership", "date", folds = 1),
    Ozone = real_table("mlbench", "V4"),
    Shuttle = real_table("mlbench", "Class", folds = 1),
    solder = real_table("survival", "skips"),
    Sonar = real_table("mlbench", "Class"),
    txhousing = real_table("ggplot2", "median", "volume", folds = 1),
    wa_churn = real_table("modeldata", "churn", folds = 1)
  )
)

# list(x, y, fold, folds): the rows are dealt into thirds, and the first `folds` of those are held
# out in turn.
read_table <- function(name) {
  about <- unlist(unname(table_groups), recursive = FALSE)[[name]]
  rows <- as.data.frame(get(data(list = name, package = about$package, envir = environment())))
  rows <- rows[!is.na(rows[[about$outcome]]), ]
  set.seed(1)
  list(
    x = rows[!names(rows) %in% c(about$outcome, about$drop)], y = rows[[about$outcome]],
    fold = sample(rep_len(1:3, nrow(rows))), folds = about$folds
  )
}

# RMSE for a number, and log loss for a factor.
held_out_loss <- function(y, predicted) {
  if (is.numeric(y)) {
    return(sqrt(mean((y - predicted)^2)))
  }
  if (!is.matrix(predicted)) {
    predicted <- cbind(1 - predicted, predicted)
  }
  -mean(log(pmax(predicted[cbind(seq_along(y), as.integer(y))], 1e-15)))
}
