# Predicts deaths among the 7874 people of survival's flchain study, and scores held-out rows.
source("tools/install.R")
install_checkout("survival")
library(espalier)

people <- survival::flchain[c("death", "age", "sex", "kappa", "lambda", "creatinine", "mgus")]
people$death <- factor(people$death, 0:1, c("alive", "dead"))
held_out <- seq_len(nrow(people)) %% 5 == 0

fit <- gbt_fit(death ~ ., data = people[!held_out, ], seed = 1)
predicted <- predict(fit, people[held_out, ], type = "class")

print(gpu_info())
print(fit)
print(table(predicted, observed = people$death[held_out]))
cat(sprintf("Held-out accuracy: %.1f%%\n", 100 * mean(predicted == people$death[held_out])))
