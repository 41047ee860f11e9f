"""From a table and its schema to an `Encoded`: states, bins, logarithms and lags."""
