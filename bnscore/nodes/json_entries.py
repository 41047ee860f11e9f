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


def amounts_in(
    entry: dict[str, Any], key: str, name: str, shape: tuple[int, ...]
) -> np.ndarray | None:
    """A node's optional array of numbers from 0 up. Whole numbers stay whole."""
    if key not in entry:
        return None
    rule = f"The {key!r} of {name!r} must be {' × '.join(map(str, shape))} numbers from 0 up."
    with malformed_means(rule):
        amounts = np.array(entry[key]).reshape(shape)
    if amounts.dtype.kind not in "if" or not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise BnscoreError(rule)
    return amounts


@contextlib.contextmanager
def malformed_means(message: str) -> Iterator[None]:
    """Turn what an absent key or a value of the wrong type raises into one error."""
    try:
        yield
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BnscoreError(message) from None
