"""The searches for the best graph. Each sees only a `Scorer`, never the data or the score."""
