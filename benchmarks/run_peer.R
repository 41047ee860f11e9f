# Rscript run_peer.R hc|tabu|boot|sem|gaussian TABLE.csv [RUNS]: one of bnlearn's searches under BIC.
# Prints what run_peer.py prints; boot adds the pairs of columns, and the share of each.
library(bnlearn)
arguments <- commandArgs(trailingOnly = TRUE)
is_gaussian <- arguments[1] == "gaussian"
table <- read.csv(arguments[2], colClasses = if (is_gaussian) "numeric" else "factor", na.strings = "")
names(table) <- paste0("v", seq_along(table) - 1)
table <- Filter(function(column) nlevels(column) != 1, table)

seconds <- Inf
for (run in seq_len(if (length(arguments) > 2) as.integer(arguments[3]) else 1)) {
  started <- Sys.time()
  edges <- switch(arguments[1],
    hc = arcs(hc(table)),
    tabu = arcs(tabu(table)),
    sem = arcs(structural.em(table, maximize = "hc", impute = "bayes-lw")),
    gaussian = arcs(hc(table, score = "bic-g", k = log(nrow(table)))),
    boot = boot.strength(table, R = 200, algorithm = "hc")
  )
  seconds <- min(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
pairs <- sprintf("[%s, %s]", substring(edges[, 1], 2), substring(edges[, 2], 2))
listed <- paste(pairs, collapse = ", ")
if (arguments[1] == "boot") {
  cat(sprintf("[%f, [], [], [%s], [%s]]\n", seconds, listed, paste(edges$strength, collapse = ", ")))
} else {
  cat(sprintf("[%f, [%s], []]\n", seconds, listed))
}
