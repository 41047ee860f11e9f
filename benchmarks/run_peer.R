# Rscript run_peer.R hc|tabu|boot|sem|gaussian TABLE.csv: one of bnlearn's searches under BIC.
# Prints what run_peer.py prints.
library(bnlearn)
arguments <- commandArgs(trailingOnly = TRUE)
is_gaussian <- arguments[1] == "gaussian"
table <- read.csv(arguments[2], colClasses = if (is_gaussian) "numeric" else "factor", na.strings = "")
names(table) <- paste0("v", seq_along(table) - 1)
table <- Filter(function(column) nlevels(column) != 1, table)

started <- Sys.time()
edges <- switch(arguments[1],
  hc = arcs(hc(table)),
  tabu = arcs(tabu(table)),
  sem = arcs(structural.em(table, maximize = "hc", impute = "bayes-lw")),
  gaussian = arcs(hc(table, score = "bic-g", k = log(nrow(table)))),
  boot = boot.strength(table, R = 200, algorithm = "hc")[0, ]
)
seconds <- as.numeric(Sys.time() - started, units = "secs")
pairs <- sprintf("[%s, %s]", substring(edges[, 1], 2), substring(edges[, 2], 2))
cat(sprintf("[%f, [%s], []]\n", seconds, paste(pairs, collapse = ", ")))
