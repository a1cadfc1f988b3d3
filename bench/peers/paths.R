# Times glmnet or grpreg on one path, for BenchmarkVersusRegressionPaths in bench/paths_test.go,
# which describes the arguments. The threshold is the loosest that brings every point within
# the accuracy of the optimum, or else the tightest that finished the path. The answer is the
# greatest and the least relative excess of an objective.
source("peers/exchange.R")
suppressMessages(library(Matrix))
peer <- arguments[1]
family <- arguments[2]
suppressMessages(library(peer, character.only = TRUE))
invisible(list2env(as.list(setNames(
  as.numeric(arguments[-(1:2)]), c("n", "p", "alpha", "lower", "upper", "size", "accuracy")
)), globalenv()))

x <- if (file.exists(file.path(folder, "start"))) {
  sparseMatrix(i = read("row"), p = read("start"), x = read("x"), dims = c(n, p), index1 = FALSE)
} else {
  matrix(read("x"), n, p, byrow = TRUE)
}
y <- drop(matrix(read("y"), n))
lambda <- read("strengths")
optimum <- read("optimum")
deviation <- sqrt(pmax(colMeans(x^2) - colMeans(x)^2, 0))
group <- (seq_len(p) - 1) %/% size + 1

# The objective at each point, given a matrix for each response with the intercepts in its first row.
objective <- function(coefficients) {
  eta <- lapply(coefficients, function(b) sweep(as.matrix(x %*% b[-1, ]), 2, b[1, ], "+"))
  total <- function(f) Reduce(`+`, lapply(seq_along(eta), f))
  loss <- switch(family,
    gaussian = (y - eta[[1]])^2 / 2,
    mgaussian = total(function(k) (y[, k] - eta[[k]])^2 / 2),
    binomial = log1p(exp(eta[[1]])) - y * eta[[1]],
    poisson = exp(eta[[1]]) - y * eta[[1]],
    multinomial = log(total(function(k) exp(eta[[k]]))) - total(function(k) (y == k - 1) * eta[[k]])
  )
  squares <- function(k) as.matrix(coefficients[[k]][-1, ] * deviation)^2
  norms <- if (family == "multinomial") total(function(k) sqrt(squares(k))) else sqrt(rowsum(total(squares), group))
  colMeans(loss) + lambda * (alpha * colSums(norms) + (1 - alpha) / 2 * colSums(total(squares)))
}

fitter <- function(algorithm) {
  function(threshold) {
    if (peer == "grpreg") { # its threshold is on a change, and glmnet's on the square of one
      return(grpreg(x, y, group, family = family, lambda = lambda, group.multiplier = rep(1, max(group)), eps = sqrt(threshold), max.iter = 1e6))
    }
    control <- list(thresh = threshold, maxit = 2e6)
    if (packageVersion("glmnet") >= "5") control <- list(control = control)
    fit <- function(...) glmnet(x, y, family, alpha = alpha, lambda = lambda, lower.limits = lower, upper.limits = upper, type.gaussian = algorithm, ...)
    suppressWarnings(do.call(fit, control))
  }
}

race <- function(run) {
  for (candidate in 10^-(7:20)) {
    seconds <- system.time(fit <- run(candidate), gcFirst = FALSE)[["elapsed"]]
    if (length(fit$lambda) < length(lambda)) break
    coefficients <- coef(fit)
    excess <- (objective(if (is.list(coefficients)) coefficients else list(coefficients)) - optimum) / abs(optimum)
    best <- c(seconds, max(excess), min(excess), candidate)
    if (max(excess) <= accuracy) break
  }
  if (best[1] < 0.3) best[1] <- measure(function() run(best[4]))
  best[1:3]
}

algorithms <- c("naive", if (family == "gaussian" && peer == "glmnet" && p < 2000) "covariance")
results <- sapply(algorithms, function(algorithm) race(fitter(algorithm)))
best <- results[, order(results[2, ] > accuracy, results[1, ])[1]]
reply(best[1], best[2:3])
