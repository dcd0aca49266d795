# The figures in test_gbsg2.py, from R's survival package. It reads lifelines' datasets/gbsg2.csv.
#   Rscript tests/survival/gbsg2.R PATH/gbsg2.csv
library(survival)
options(digits = 7)
d <- read.csv(commandArgs(TRUE)[1])
d$score <- cut(d$pnodes, c(-1, 7, 14, Inf), labels = 1:3)
y <- Surv(d$time / 365.25, d$cens)
print(packageVersion("survival"))

at5 <- summary(survfit(y ~ d$score, conf.type = "log-log"), times = 5)
print(cbind(at5$surv, at5$lower, at5$upper))
cat("Klein", diff(log(-log(at5$surv)))^2 / (function(v) v[-1] + v[-3])((at5$std.err / at5$surv / log(at5$surv))^2), "\n")

fit <- coxph(y ~ pnodes + score + age + tsize + horTh + tgrade, d)
# Grambsch and Therneau's test of each term, as cox.zph made it before version 3.
times <- sort(y[y[, 2] == 1, 1])
g <- 1 - summary(survfit(y ~ 1), times = unique(times))$surv[match(times, unique(times))]
g <- g - mean(g)
chi2 <- (g %*% residuals(fit, "scaledsch"))^2 / (diag(fit$var) * fit$nevent * sum(g^2))
cat("Proportional hazards", pchisq(chi2, 1, lower.tail = FALSE), "\n")
cat("C of the model", fit$concordance[c("concordance", "std")], "\n")

both <- concordance(coxph(y ~ d$pnodes), coxph(y ~ d$tsize))
cat("C of pnodes", coef(both)[1], sqrt(vcov(both)[1, 1]), "\n")
cat("Less that of tsize", coef(both) %*% c(1, -1), sqrt(c(1, -1) %*% vcov(both) %*% c(1, -1)), "\n")
