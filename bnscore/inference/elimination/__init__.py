"""Exact inference in a network of tables, by variable elimination."""
