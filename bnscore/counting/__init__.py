"""Compiled counting, and the compiled sums over counts. Importing a module here loads Numba."""
