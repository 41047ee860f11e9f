"""Warnings about columns that encode without error, but make poor variables."""

from __future__ import annotations

import contextlib

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded
from bnscore.data.moments import NO_VARIANCE


def warn_of_columns(data: Encoded, source: str, *, is_auto: bool) -> None:
    if data.continuous:
        _warn_of_collinear(data, source)
    if not is_auto:
        _warn_of_unused_states(data)


def _warn_of_collinear(data: Encoded, source: str) -> None:
    """With no more rows than columns, only a pair can be told from what chance gives."""
    if data.has_gaps:
        return
    names = data.continuous
    products, n_distinct = data.moments.products()
    products /= np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    has_enough_rows = n_distinct > len(names) + 1
    if has_enough_rows:
        with contextlib.suppress(np.linalg.LinAlgError):
            if np.linalg.cholesky(products).diagonal().min() ** 2 > NO_VARIANCE:
                return
        spreads, directions = np.linalg.eigh(products)
        is_tied = (np.abs(directions[:, spreads < NO_VARIANCE]) > 1e-4).any(axis=1)
    else:
        is_tied = (products**2 > 1 - NO_VARIANCE).sum(axis=1) > 1
    if tied := [name for name, found in zip(names, is_tied, strict=True) if found]:
        redundant = _redundant(products[np.ix_(is_tied, is_tied)], has_enough_rows)
        warn(
            f"{source}: {listing(tied, 10)} are collinear: one is an exact linear function of "
            "others, which no edge with noise describes. Leave out what the rest determine, with "
            f"{option('drop', [tied[place] for place in redundant] or tied[-1:])}."
        )


def _redundant(correlations: np.ndarray, has_enough_rows: bool) -> list[int]:
    """The columns that those before them determine; with few rows, that one of those does."""
    if not has_enough_rows:
        return list(np.flatnonzero(np.tril(correlations**2 > 1 - NO_VARIANCE, -1).any(axis=1)))
    unexplained = correlations.copy()
    redundant = []
    for place, row in enumerate(unexplained):
        if row[place] > NO_VARIANCE:
            unexplained -= np.outer(row, row) / row[place]
        else:
            redundant.append(place)
    return redundant


def _warn_of_unused_states(data: Encoded) -> None:
    unused = {
        variable.name: listing([variable.states[code] for code in absent], 3)
        for variable, absent in zip(data.variables, data.unused_states(), strict=True)
        if absent and variable.is_discrete
    }
    if unused:
        examples = "; ".join(f"{labels} in {name!r}" for name, labels in list(unused.items())[:3])
        warn(
            f"Some declared categories never occur, and still count as states: {examples}"
            f"{'; and more' if len(unused) > 3 else ''}. pandas' remove_unused_categories() "
            "leaves them out."
        )
