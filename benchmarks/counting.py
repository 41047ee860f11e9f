"""How far the counting kernel is from what the machine can do."""

import numpy as np

import bnscore as bn
from benchmarks.timing import header, row, timed
from bnscore.nodes.table.counting.counter import Counter


def race(tables, peers, options):
    """The limit is one pass over the rows' bits: NumPy's OR of them, from the same cache."""
    header("data", "cells", "counting, µs", "one pass, µs", "ratio")
    for case in tables.each(["andes 20,000", "hailfinder 20,000"]):
        data = bn.Dataset(case.frame).encoded
        counter = Counter(data)
        bits = counter.packed.lane_masks.ravel()
        limit = timed(np.bitwise_or.reduce, bits, runs=2000)[0]
        for members in ([0], [0, 1], [0, 1, 2, 3]):
            ours = timed(counter.count_families, np.array([members]), runs=2000)[0]
            cells = int(np.prod([data.sizes[member] for member in members]))
            row(case.label, cells, 1e6 * ours, 1e6 * limit, ours / limit)
