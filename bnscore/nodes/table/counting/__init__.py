"""Compiled counting, and sums over the counts. Importing `family_counts` loads Numba."""
