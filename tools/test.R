# Installs the checkout and runs its tests: all, or the files that match the first argument.
source("tools/install.R")
# The ecosystem takes long to compile, so its tests skip here. tools/test-ecosystem gets it built.
install_checkout(setdiff(
  described_packages("Suggests"), described_packages("Config/Needs/ecosystem")
))
source("tools/run-tests.R")
