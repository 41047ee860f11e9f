"""Compiled counting, and the compiled sums over counts."""
