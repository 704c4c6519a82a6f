# Read X and y from the folder that the first argument names.
suppressMessages(library(glmnet))
args <- commandArgs(TRUE)
n <- as.integer(args[2]); d <- as.integer(args[3]); alpha <- as.numeric(args[4]); grouped <- args[5] == "True"
has <- function(name) file.exists(file.path(args[1], name))
read <- function(name) {
  path <- file.path(args[1], name)
  readBin(path, "double", file.size(path) / 8)
}
X <- if (has("dense")) matrix(read("dense"), n, d) else
  sparseMatrix(i = read("rows") + 1, j = read("columns") + 1, x = read("values"), dims = c(n, d))
y <- read("y") + 1
is_binary <- max(y) == 2

family <- if (is_binary) "binomial" else "multinomial"

# Print the best seconds of a call, and return its result.
shortest <- function(work) {
  seconds <- c()
  while (length(seconds) < 5 && sum(seconds) < 1) {
    seconds <- c(seconds, system.time(result <- suppressWarnings(work()))[["elapsed"]])
  }
  cat(min(seconds), "\n")
  result
}
