"""The network of a series, run forward in time.

A `Timeline` orders the rows, and `data/encoding/lagging.py` joins each to its earlier steps. To a
search, those are variables without parents. A `GraphFit` gives them an `UnscoredFamily`, so every
score is given the past. A graph remembers its `Series`, by which `series_paths` runs its network
forward.
"""
