"""Matching the names that a user types to the names in their data."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable

from bnscore.errors import BnscoreError, listing, shorten, suggestion


def loosely(name: str) -> str:
    """The name without its letter case, spaces or Unicode form."""
    return "".join(unicodedata.normalize("NFC", name).casefold().split())


def as_names(given: object) -> list[str]:
    """One name or several, as a list: a lone string is a name, not its letters."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [str(given)]
    return [str(name) for name in given]


def match_names(typed: Iterable[str], known: Collection[str], where: str) -> dict[str, str]:
    """Map each typed name to a known one: exactly, or else despite case and spaces.

    `where` begins the error for a name without a match, as in "The graph names".
    """
    exact = set(known)
    matches = {name: name for name in typed}
    if inexact := [name for name in matches if name not in exact]:
        alike: dict[str, list[str]] = {}
        for name in known:
            alike.setdefault(loosely(name), []).append(name)
        for name in inexact:
            found = alike.get(loosely(name), [])
            if not found:
                raise BnscoreError(
                    f"{where} {shorten(name)}, which is not a column. {suggestion(name, known)}"
                )
            if len(found) > 1:
                raise BnscoreError(
                    f"{where} {shorten(name)}, which could be any of {listing(found)}. "
                    "Spell it exactly."
                )
            matches[name] = found[0]
    return matches


def match_name(typed: object, known: Collection[str], where: str) -> str:
    return match_names([str(typed)], known, where)[str(typed)]
