"""Exact inference in a network of tables, by variable elimination.

It serves queries, EM, the lost information and the sampled evidence. One order of elimination
serves all the rows.
"""
