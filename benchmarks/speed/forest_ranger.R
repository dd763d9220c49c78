# Times ranger on one thread, for the races in forest.py. Prints the seconds to fit and to predict.
# Arguments: a CSV file whose first column is the class, and the number of trees.
arguments <- commandArgs(trailingOnly = TRUE)
cases <- as.matrix(read.csv(arguments[1], header = FALSE))
x <- cases[, -1]
y <- factor(cases[, 1])
grow <- function(trees) {
  ranger::ranger(x = x, y = y, num.trees = trees, num.threads = 1, oob.error = FALSE, verbose = FALSE)
}
seconds <- function(job) sum(system.time(job)[c("user.self", "sys.self")])
invisible(predict(grow(1), x, num.threads = 1))
fit <- seconds(forest <- grow(as.integer(arguments[2])))
cat(fit, seconds(predict(forest, x, num.threads = 1, verbose = FALSE)))
