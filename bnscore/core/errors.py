"""The error, the warning, and the phrases and argument checks that their messages share."""

from __future__ import annotations

import difflib
import inspect
import math
import numbers
import warnings
from collections.abc import Collection, Iterable

from bnscore.core.provenance import is_quiet, record


class BnscoreError(ValueError):
    """Bad input. The message names the place and says what to do."""


class BnscoreWarning(UserWarning):
    """A doubt about the input or a result. The message names the remedy."""


def warn(message: str) -> None:
    """Issue a `BnscoreWarning` that points at the caller's line, not at ours."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "bnscore":
        frame, level = frame.f_back, level + 1
    record({}, [message])
    if not is_quiet.get():
        warnings.warn(message, BnscoreWarning, stacklevel=level)


def option(name: str, value: object = None) -> str:
    """Spell an option for both of its audiences: `missing='drop' (--missing drop)`."""
    flag = name.replace("_", "-")
    if value is None:
        return f"{name}= (--{flag})"
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    items = value if isinstance(value, list) else [value]
    words = (str(item) if _is_one_word(str(item)) else repr(item) for item in items)
    return f"{name}={value!r} ({' '.join(f'--{flag} {word}' for word in words)})"


def _is_one_word(text: str) -> bool:
    return text.replace("-", "").replace("_", "").replace(".", "").isalnum()


def shorten(text: object, most: int = 60) -> str:
    """Quote a user's text, cut short enough for a message."""
    quoted = repr(text)
    return quoted if len(quoted) <= most else f"{quoted[: most - 1]}…"


def listing(items: Iterable[object], most: int = 6) -> str:
    """Quote the first few items, and count the rest."""
    items = list(items)
    shown = ", ".join(map(shorten, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: float, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{round(count, 2):,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the known name nearest to a wrong one."""
    by_lower_case = {other.lower(): other for other in sorted(known)}
    nearest = difflib.get_close_matches(name.lower()[:200], by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from {listing(known, 12)}."


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise BnscoreError(f"{name} must be one of {listing(choices, 16)}, not {shorten(value)}.")
    return value


def check_integer(name: str, value: object, least: int = 0, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise BnscoreError(f"{name} must be a whole number, not {shorten(value)}.")
    if not least <= int(value) <= most:
        bounds = f"at least {least:,}" if int(value) < least else f"at most {most:,}"
        raise BnscoreError(f"{name} must be {bounds}, not {value}.")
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


def printable(text: str) -> str:
    """Text in which no character can move a terminal's cursor."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )
