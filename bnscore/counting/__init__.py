"""Compiled counting, and the compiled sums over counts. Importing `cells` loads Numba."""
