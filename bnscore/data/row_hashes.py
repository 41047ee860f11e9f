"""Hashes of rows: to tell that two results explain the same data, and to put rows in an order."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from bnscore.data.fingerprints import digests, scrambled
from bnscore.data.variable import Kind

if TYPE_CHECKING:
    from bnscore.data.encoded import Encoded

MAX_ROUNDS = 4  # of telling states apart; one or two do for almost any table


def hash_rows(data: Encoded) -> np.ndarray:
    hashes = np.zeros(data.n_rows, np.uint64)
    for variable, codes in zip(data.variables, data.codes, strict=True):
        # A count's probability cannot be set beside a measurement's density.
        groups = variable.states or ("" if variable.kind is Kind.MEASUREMENT else variable.kind,)
        of_groups = digests((variable.name, group) for group in groups)
        hashes += np.append(of_groups, np.uint64(0))[codes]  # 0 for a gap
    for name, column in data.raw_values.items():
        bits = (np.nan_to_num(column) + 0.0).view(np.uint64)  # adding 0.0 turns −0.0 into 0.0
        hashes += scrambled(bits + digests([name]))
    if data.experiments and data.set_by_hand:
        hashes += digests(map(sorted, data.experiments.targets))[data.experiments.of_rows]
    return scrambled(hashes)  # or their sum would see only each column's own counts


def neutral_order(data: Encoded, numbers: Iterable[np.ndarray]) -> np.ndarray:
    """An order of distinct rows that no change of units, or of the names of states, can sway.

    A number is known by its rank, in a measurement, the weights or a column of `numbers`. A state
    is known by the rows that have it. Rows that this cannot tell apart keep their order.
    """
    hashes = np.zeros(data.n_rows, np.uint64)
    if data.experiments and data.set_by_hand:
        hashes += digests(map(sorted, data.experiments.targets))[data.experiments.of_rows]
    measurements = map(data.raw_values.__getitem__, data.continuous)
    for column in (data.row_weights, *measurements, *numbers):
        ranks = 1 + np.unique(column, return_inverse=True)[1]
        hashes = scrambled(hashes + ranks.astype(np.uint64))
    for _ in range(MAX_ROUNDS):
        if len(np.unique(hashes)) == data.n_rows:
            break
        for codes, size in zip(data.codes, data.sizes, strict=True):
            of_states = np.zeros(size + 1, np.uint64)
            np.add.at(of_states, codes, hashes)
            of_states[size] = 0  # a gap
            hashes = scrambled(hashes + scrambled(of_states)[codes])
    return np.argsort(hashes, kind="stable")


def checksum(data: Encoded) -> int:
    """The weighted sum of the hashes, modulo 2⁶⁴, so that those of a table's parts add up."""
    multiples = data.row_weights
    if not data.has_whole_weights:
        multiples = multiples / math.ulp(data.n_samples)
    return int((hash_rows(data) * multiples.astype(np.uint64)).sum())
