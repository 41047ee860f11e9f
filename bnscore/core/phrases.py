"""The phrases that messages share: options, lists, counts and quoted text."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable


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


def printable(text: str) -> str:
    """Text in which no character can move a terminal's cursor."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )
