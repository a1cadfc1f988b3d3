# Times glmnet on one lasso path, for BenchmarkVersusLassoPaths, which calls it as
#
#   Rscript glmnet.R FILE ROWS COLUMNS POINTS GAP
#
# FILE holds little-endian float64 values: X by rows, y, then the strengths.
# For each of glmnet's two algorithms this finds the loosest threshold that
# brings every point within GAP of optimal, as a share of the null objective.
# It prints the mean time in seconds and the worst gap of the quicker one. If
# no threshold is enough, it takes the tightest that finished the path.
suppressMessages(library(glmnet))

arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
p <- as.integer(arguments[3])
target <- as.numeric(arguments[5])
input <- file(arguments[1], "rb")
read <- function(count) readBin(input, "double", count, endian = "little")
x <- matrix(read(n * p), n, p, byrow = TRUE)
y <- read(n)
lambda <- read(as.integer(arguments[4]))
close(input)

centred <- sweep(x, 2, colMeans(x))
deviation <- sqrt(colMeans(centred^2))
deviation[deviation == 0] <- 1
z <- sweep(centred, 2, deviation, "/")
y0 <- y - mean(y)

worst_gap <- function(fit) {
  beta <- as.matrix(fit$beta) * deviation
  residual <- y0 - z %*% beta
  primal <- colSums(residual^2) / (2 * n) + lambda * colSums(abs(beta))
  gauge <- apply(abs(crossprod(z, residual)), 2, max) / (n * lambda)
  theta <- sweep(residual, 2, n * pmax(gauge, 1), "/")
  max(primal - colSums(y0 * theta) + n / 2 * colSums(theta^2)) / (mean(y0^2) / 2)
}

measure <- function(algorithm) {
  run <- function(thresh) {
    suppressWarnings(glmnet(x, y, lambda = lambda, type.gaussian = algorithm, control = list(thresh = thresh, maxit = 2e6)))
  }
  for (candidate in 10^-(7:20)) {
    fit <- run(candidate)
    if (length(fit$lambda) < length(lambda)) break
    thresh <- candidate
    gap <- worst_gap(fit)
    if (gap <= target) break
  }
  times <- NULL
  while (length(times) < 3 || sum(times) < 0.3) {
    start <- Sys.time()
    run(thresh)
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  c(mean(times), gap)
}

results <- cbind(measure("naive"), if (p < 2000) measure("covariance"))
reached <- results[2, ] <= target
if (any(reached)) results <- results[, reached, drop = FALSE]
cat(results[, which.min(results[1, ])], "\n")
