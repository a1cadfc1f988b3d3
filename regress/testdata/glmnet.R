# Writes peers.csv, and glmnet's answers on it to glmnet.txt, for TestMigration. Run it in this folder.
suppressMessages(library(glmnet))
set.seed(1)
n <- 90
x <- round(sweep(matrix(rnorm(n * 4), n) + rnorm(n) / 2 + 1, 2, c(1, 3, 0.5, 2), "*"), 2)
signal <- drop(scale(x %*% c(1, -0.3, 0, 0.2)))
offset <- round(rnorm(n) / 2, 2)
w <- 1 + seq_len(n) %% 4
y <- round(4 * signal + 2 * rnorm(n), 2)
binary <- as.numeric(signal + rnorm(n) > 0)
count <- rpois(n, exp(signal / 2 + offset + 1))
class <- findInterval(signal + rnorm(n), c(-0.6, 0.6))
write.table(cbind(x, y, binary, count, class, offset, w), "peers.csv", sep = ",", row.names = FALSE, col.names = FALSE)

sink("glmnet.txt")
say <- function(name, values) cat(name, format(values, digits = 10), "\n")
model <- function(name, ...) {
  parts <- coef(glmnet(x, ..., lambda = 0.04, thresh = 1e-18))
  parts <- sapply(if (is.list(parts)) parts else list(parts), as.numeric)
  say(name, c(parts[1, ], parts[-1, ]))
}
say("version", as.numeric(unlist(packageVersion("glmnet"))))
model("lasso", y)
model("alpha", y, alpha = 0.3)
model("binomial", binary, family = "binomial", alpha = 0.3)
model("poisson", count, family = "poisson", offset = offset, weights = w)
model("multinomial", class, family = "multinomial")
model("grouped", class, family = "multinomial", type.multinomial = "grouped")
model("mgaussian", cbind(y, count), family = "mgaussian")
model("penalty.factor", y, penalty.factor = c(0, 1, 2, 5))
model("limits", y, lower.limits = -0.2, upper.limits = 1)
model("standardize", y, standardize = FALSE)
model("intercept", y, intercept = FALSE)

path <- glmnet(x, count, family = "poisson", offset = offset, thresh = 1e-18)
say("path.lambda", path$lambda[1:20])
say("path.dev.ratio", path$dev.ratio[1:20])
say("path.df", path$df[1:20])
say("path.coef", as.numeric(coef(path, s = 0.5)))

validate <- function(name, ...) {
  cv <- cv.glmnet(x, ..., lambda = 0.3 / 2^(0:5), foldid = 1 + (seq_len(n) - 1) %% 3, thresh = 1e-18)
  say(name, c(cv$cvm, cv$cvsd, cv$index - 1))
}
validate("cv.gaussian", y)
validate("cv.poisson", count, family = "poisson", offset = offset)
validate("cv.multinomial", class, family = "multinomial")
validate("cv.auc", binary, family = "binomial", type.measure = "auc")
validate("cv.class", binary, family = "binomial", type.measure = "class")
validate("cv.mae", y, type.measure = "mae")
