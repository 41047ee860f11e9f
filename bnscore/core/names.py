"""Matching the names that a user types to the names in their data, and ordering them for show."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Collection, Iterable

from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import listing, shorten, suggestion

_RUNS = re.compile(r"([^0-9]*)([0-9]*)")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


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
    inexact = [name for name in matches if name not in exact]
    if not inexact:
        return matches
    by_loose_name: dict[str, list[str]] = {}
    for name in known:
        by_loose_name.setdefault(loosely(name), []).append(name)
    for name in inexact:
        candidates = by_loose_name.get(loosely(name), [])
        if not candidates:
            raise BnscoreError(
                f"{where} {shorten(name)}, which is not a column. {suggestion(name, known)}"
            )
        if len(candidates) > 1:
            raise BnscoreError(
                f"{where} {shorten(name)}, which could be any of {listing(candidates)}. "
                "Spell it exactly."
            )
        matches[name] = candidates[0]
    return matches


def match_name(typed: object, known: Collection[str], where: str) -> str:
    return match_names([str(typed)], known, where)[str(typed)]


def natural_key(name: str) -> tuple[float, list[tuple[str, int, str]], str]:
    """A key that sorts as people do: V2 before V10, 9 before 10, and −2 before −1."""
    value = float(name) if _NUMBER.fullmatch(name) else math.inf
    runs = []
    for text, digits in _RUNS.findall(name):
        significant = digits.lstrip("0")
        runs.append((text, len(significant), significant))  # more digits make a larger number
    return value, runs, name


def naturally(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_key)


def edges_naturally(edges: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return sorted(edges, key=lambda edge: (natural_key(edge[0]), natural_key(edge[1])))
