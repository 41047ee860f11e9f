"""A hash of each row's contents, by which two results can tell that they explain the same data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from bnscore.data.fingerprints import digests, scrambled

if TYPE_CHECKING:
    from bnscore.data.encoded import Encoded


def hash_rows(data: Encoded) -> np.ndarray:
    hashes = np.zeros(data.n_rows, np.uint64)
    for variable, codes in zip(data.variables, data.codes, strict=True):
        groups = variable.states if variable.is_discrete else [""]
        of_groups = digests((variable.name, group) for group in groups)
        hashes += np.append(of_groups, np.uint64(0))[codes]  # 0 for a gap
    for name, column in data.values.items():
        bits = (np.nan_to_num(column) + 0.0).view(np.uint64)  # adding 0.0 turns −0.0 into 0.0
        hashes += scrambled(bits + digests([name]))
    if data.experiments and data.set_by_hand:
        hashes += digests(map(sorted, data.experiments.targets))[data.experiments.of_rows]
    return scrambled(hashes)  # or their sum would see only each column's own counts


def checksum(data: Encoded) -> int:
    """The weighted sum of the hashes, modulo 2⁶⁴, so that those of a table's parts add up."""
    multiples = data.row_weights
    if not data.has_whole_weights:
        multiples = multiples / math.ulp(data.n_samples)
    return int((hash_rows(data) * multiples.astype(np.uint64)).sum())
