"""The sample of a long table. Its rows' hashes draw it, so it is the same wherever they lie."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bnscore.data.row_hashes import hash_rows

if TYPE_CHECKING:
    from bnscore.data.encoded import Encoded


def thinned(rows: Encoded, share: float) -> Encoded:
    """About this share of the observations in some distinct rows."""
    hashes = hash_rows(rows)
    counts = np.floor(rows.row_weights * share + hashes / 2.0**64)
    return _with_landmarks(rows, hashes, counts, share)


def thinned_as_one(parts: Encoded, share: float) -> Encoded:
    """From the merged samples of a table's parts, each of which had landmarks of its own."""
    return _with_landmarks(parts, hash_rows(parts), np.floor(parts.row_weights), share)


def _with_landmarks(rows: Encoded, hashes: np.ndarray, counts: np.ndarray, share: float) -> Encoded:
    """Every state and every extreme value keeps a row, so that what is fitted to the sample serves
    all the table. If that row was not drawn, it counts for no more than its share."""
    for name in rows.names:
        column = rows.column(name)
        is_discrete = rows.variable(name).is_discrete
        values = (
            range(rows.sizes[rows.index[name]])
            if is_discrete
            else (np.nanmin(column), np.nanmax(column))
        )
        for value in set(values).difference(np.unique(column[counts >= 1]).tolist()):
            if len(holders := np.flatnonzero(column == value)):
                counts[holders[hashes[holders].argmin()]] = share
    return rows.reweighted(counts)
