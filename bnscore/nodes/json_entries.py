"""Checked reading of the values in a node's JSON."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import shorten


def names_in(value: object, what: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise BnscoreError(f"{what} must be a list of names, not {shorten(value)}.")
    return tuple(value)


@contextlib.contextmanager
def malformed_means(message: str) -> Iterator[None]:
    """Turn what an absent key or a value of the wrong type raises into one error."""
    try:
        yield
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BnscoreError(message) from None
