"""Checked reading of the values in a node's JSON."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import shorten


def names_in(value: object, what: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise BnscoreError(f"{what} must be a list of names, not {shorten(value)}.")
    return tuple(value)


def counts_in(entry: dict[str, Any], name: str, shape: tuple[int, ...]) -> np.ndarray | None:
    """A node's optional 'counts'. Whole numbers stay whole."""
    if "counts" not in entry:
        return None
    rule = f"The 'counts' of {name!r} must be {' × '.join(map(str, shape))} numbers from 0 up."
    with malformed_means(rule):
        counts = np.array(entry["counts"]).reshape(shape)
    if counts.dtype.kind not in "if" or not (np.isfinite(counts) & (counts >= 0)).all():
        raise BnscoreError(rule)
    return counts


@contextlib.contextmanager
def malformed_means(message: str) -> Iterator[None]:
    """Turn what an absent key or a value of the wrong type raises into one error."""
    try:
        yield
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BnscoreError(message) from None
