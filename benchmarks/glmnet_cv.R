# Tune a lasso by cv.glmnet's defaults. Print the seconds, and then a line of coefficients for each class.
source("arrays.R")

folds <- read("folds") + 1
fit <- shortest(function() cv.glmnet(X, factor(y), family = family, foldid = folds, standardize = FALSE))
for (coefficients in c(coef(fit, s = "lambda.min"))) cat(sprintf("%.17g", as.vector(coefficients)), "\n")
