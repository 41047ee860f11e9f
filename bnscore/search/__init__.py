"""Searches: each takes a scorer to an outcome, and knows nothing of the data or the score."""
