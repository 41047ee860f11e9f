"""`Knowledge`: what a user says of the graph, in their own spelling and with wildcards."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import loosely, match_name
from bnscore.core.phrases import shorten
from bnscore.graph.text import Edge, arrow


class Tier(NamedTuple):
    number: int
    names: Sequence[str]
    is_closed: bool = False  # no edge runs within it
    is_short: bool = False  # no edge from it passes over the next


class Knowledge(NamedTuple):
    max_parents: int | None = None
    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    allowed: Sequence[Edge] | None = None
    tierings: Sequence[Sequence[Tier]] = ()  # each an order of its own

    def joined(self, other: Knowledge) -> Knowledge:
        """All that either says."""
        limits = [own.max_parents for own in (self, other) if own.max_parents is not None]
        lists = [own.allowed for own in (self, other) if own.allowed is not None]
        return Knowledge(
            min(limits, default=None),
            [*self.required, *other.required],
            [*self.forbidden, *other.forbidden],
            [edge for edges in lists for edge in edges] if lists else None,
            [*self.tierings, *other.tierings],
        )

    def settings(self) -> dict[str, object]:
        """What was said, for a report."""
        said: dict[str, object] = {"max_parents": self.max_parents}
        for kind in ("required", "forbidden", "allowed"):
            said[kind] = "; ".join(arrow(*edge) for edge in getattr(self, kind) or ()) or None
        for number, tiers in enumerate(self.tierings):
            said["tiers" + f" {number + 1}" * bool(number)] = [list(t.names) for t in tiers]
        return {name: value for name, value in said.items() if value is not None}


class Matcher:
    """Finds the variables that a user's words stand for."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._index = names, {name: at for at, name in enumerate(names)}

    def _is_pattern(self, text: str) -> bool:
        """A column's own name comes first, even with a star in it."""
        return "*" in text and loosely(text) not in map(loosely, self._names)

    def variables(self, text: str, where: str) -> list[int]:
        if text in self._index:
            return [self._index[text]]
        if not self._is_pattern(text):
            return [self._index[match_name(text, self._names, where)]]
        *parts, last = map(re.escape, loosely(text).split("*"))
        pattern = re.compile(f"{parts[0]}{''.join(f'(?>.*?{p})' for p in parts[1:])}.*{last}")
        if found := [at for at, v in enumerate(self._names) if pattern.fullmatch(loosely(v))]:
            return found
        raise BnscoreError(f"{where} {shorten(text)}, which no column fits.")

    def edges(self, edges: Iterable[Edge], where: str) -> np.ndarray:
        """[child, parent]. A wildcard never joins a variable to itself."""
        matrix = np.zeros((len(self._names),) * 2, bool)
        for a, b in edges:
            parents, children = self.variables(a, where), self.variables(b, where)
            loops = matrix.diagonal().copy() if self._is_pattern(a) or self._is_pattern(b) else None
            matrix[np.ix_(children, parents)] = True
            if loops is not None:
                np.fill_diagonal(matrix, loops)
        return matrix

    def against_tiers(self, tiers: Sequence[Tier]) -> np.ndarray:
        """[child, parent]: the edges that the tiers rule out."""
        level = self._levels(tiers)
        if len(tiers) == 1 and not tiers[0].is_closed:
            warn("One tier alone rules out no edge. On the command line, put ; between tiers.")
        rise = level[:, None] - level
        is_closed = np.isin(level, [tier.number for tier in tiers if tier.is_closed])
        is_short = np.isin(level, [tier.number for tier in tiers if tier.is_short])
        return np.asarray((rise < 0) | (rise == 0) & is_closed | (rise > 1) & is_short)

    def _levels(self, tiers: Sequence[Tier]) -> np.ndarray:
        """Each variable's tier, or NaN. Its name beats a pattern, and a pattern a shorter one."""
        claims = [
            (len(text) if self._is_pattern(text) else math.inf, variable, tier.number)
            for tier in tiers
            for text in tier.names
            for variable in self.variables(text, "A tier names")
        ]
        levels, strengths = np.full((2, len(self._names)), np.nan)
        for strength, variable, number in sorted(claims, reverse=True):
            if np.isnan(levels[variable]):
                levels[variable], strengths[variable] = number, strength
            elif strengths[variable] == strength and levels[variable] != number:
                raise BnscoreError(f"{self._names[variable]!r} is in two tiers.")
        return np.asarray(levels)
