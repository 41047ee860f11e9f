"""Compiled counting, and sums over the counts. Importing `family_counts` loads Numba.

Counting merges repeated rows, and counts one family against every state of every other variable at
once. Up to six cells, it ANDs bit masks over the rows and counts the bits. With more, it passes
once over the rows, adding each row's own bit mask to its cell's counters, 32 to an instruction.
Either way, some cells follow by subtraction: a search mostly adds one parent, so the child's last
table is a margin of the new one. Each thread keeps those tables, in at most about 4 million
counters. `numpy_twin` adds the kernels' terms in the kernels' order, so no graph depends on the
cache.
"""
