"""Checks of a user's arguments. Each returns the value, or raises an error that names it."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, shorten


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise BnscoreError(f"{name} must be one of {listing(choices, 16)}, not {shorten(value)}.")
    return value


def check_integer(name: str, value: object, minimum: int = 0, maximum: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise BnscoreError(f"{name} must be a whole number, not {shorten(value)}.")
    if int(value) < minimum:
        raise BnscoreError(f"{name} must be at least {minimum:,}, not {value}.")
    if int(value) > maximum:
        raise BnscoreError(f"{name} must be at most {maximum:,}, not {value}.")
    return int(value)


def check_positive(name: str, value: object) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not 0 < float(value) < math.inf
    ):
        raise BnscoreError(f"{name} must be a finite number above 0, not {shorten(value)}.")
    return float(value)


def check_fraction(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise BnscoreError(f"{name} must be a number from 0 to 1, not {shorten(value)}.")
    return float(value)
