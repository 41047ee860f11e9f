"""`Knowledge`: what a user says of the graph, in their own spelling and with wildcards."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import loosely, match_name
from bnscore.core.phrases import listing, shorten
from bnscore.core.provenance import recording_provenance
from bnscore.graph.text import Edge, arrow


class Tier(NamedTuple):
    number: int
    names: Sequence[str]
    is_closed: bool = False  # no edge runs within it
    reaches_only_next: bool = False  # no edge from it skips the next tier


class Knowledge(NamedTuple):
    max_parents: int | None = None
    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    allowed: Sequence[Edge] | None = None
    tierings: Sequence[Sequence[Tier]] = ()  # independent orderings, which all apply

    def joined(self, other: Knowledge) -> Knowledge:
        """The constraints of both together."""
        limits = [limit for limit in (self.max_parents, other.max_parents) if limit is not None]
        if self.allowed is None and other.allowed is None:
            allowed = None
        else:
            allowed = [*(self.allowed or ()), *(other.allowed or ())]
        return Knowledge(
            max_parents=min(limits, default=None),
            required=[*self.required, *other.required],
            forbidden=[*self.forbidden, *other.forbidden],
            allowed=allowed,
            tierings=[*self.tierings, *other.tierings],
        )

    def without_in_tiers(self, names: Collection[str]) -> Knowledge:
        """For columns that are part of another variable, as a status is of its time."""
        tierings = [
            [tier._replace(names=[n for n in tier.names if n not in names]) for tier in tiers]
            for tiers in self.tierings
        ]
        return self._replace(tierings=tierings) if names else self

    @property
    def names(self) -> list[str]:
        """As they were typed."""
        edges = (*self.required, *self.forbidden, *(self.allowed or ()))
        in_tiers = (name for tiers in self.tierings for tier in tiers for name in tier.names)
        return [*(name for edge in edges for name in edge), *in_tiers]

    def settings(self) -> dict[str, object]:
        """The constraints that were given, for a report."""
        settings: dict[str, object] = {}
        if self.max_parents is not None:
            settings["max_parents"] = self.max_parents
        for kind in ("required", "forbidden", "allowed"):
            if edges := getattr(self, kind):
                settings[kind] = "; ".join(arrow(*edge) for edge in edges)
        for number, tiers in enumerate(self.tierings, 1):
            key = "tiers" if number == 1 else f"tiers {number}"
            settings[key] = [list(tier.names) for tier in tiers]
        return settings


class Matcher:
    """Finds the variables that a user's names and wildcard patterns stand for."""

    def __init__(self, names: Sequence[str], lagged: Sequence[str] = ()) -> None:
        """No wildcard leads into one of the earlier steps, `lagged`, and no tier binds them."""
        self._names = names
        self._is_lagged = np.isin(names, lagged) if lagged else np.zeros(len(names), bool)
        self._index = {name: number for number, name in enumerate(names)}

    def _is_pattern(self, text: str) -> bool:
        """Whether the text has a star, and is not simply the name of a column."""
        return "*" in text and loosely(text) not in map(loosely, self._names)

    def variables(self, text: str, where: str) -> list[int]:
        """The numbers of the variables that a name or a pattern stands for."""
        if text in self._index:
            return [self._index[text]]
        if self._is_pattern(text):
            return self._fitting(text, where)
        if loosely(text) not in map(loosely, self._names):
            dotted = [i for i, name in enumerate(self._names) if _dotted(name) == _dotted(text)]
            if len(dotted) == 1:
                return dotted
        return [self._index[match_name(text, self._names, where)]]

    def _fitting(self, text: str, where: str) -> list[int]:
        """As with a name, a pattern is taken as it is spelled, unless nothing then fits."""
        exact = self._fitting_as(text, str)
        loose = sorted({*self._fitting_as(text, loosely), *self._fitting_as(text, _dotted)})
        if not exact and not loose:
            raise BnscoreError(f"{where} {shorten(text)}, which no column fits.")
        if exact and (left_out := [self._names[i] for i in loose if i not in exact]):
            warn(
                f"{where} {shorten(text)}, which as it is spelled leaves out {listing(left_out)}. "
                "If that is not meant, name what is left out too."
            )
        return exact or loose

    def _fitting_as(self, text: str, spelling: Callable[[str], str]) -> list[int]:
        pattern = _compile_wildcards(spelling(text))
        return [i for i, name in enumerate(self._names) if pattern.fullmatch(spelling(name))]

    def edges(self, edges: Iterable[Edge], where: str) -> np.ndarray:
        """The edges as a matrix [child, parent]. A wildcard never joins a variable to itself."""
        n = len(self._names)
        matrix = np.zeros((n, n), bool)
        for a, b in edges:
            parents = self.variables(a, where)
            children = self.variables(b, where)
            if self._is_pattern(b):
                children = [child for child in children if not self._is_lagged[child]]
            if self._is_pattern(a) or self._is_pattern(b):
                diagonal = matrix.diagonal().copy()
                matrix[np.ix_(children, parents)] = True
                np.fill_diagonal(matrix, diagonal)
            else:
                matrix[np.ix_(children, parents)] = True
        return matrix

    def against_tiers(self, tiers: Sequence[Tier]) -> np.ndarray:
        """The edges that the tiers rule out, as a matrix [child, parent]."""
        tier_of = np.where(self._is_lagged, np.nan, self.tier_numbers(tiers))
        if len(tiers) == 1 and not tiers[0].is_closed:
            warn("One tier alone rules out no edge. Put ; between tiers, as in 'A,B; C'.")
        step = tier_of[:, None] - tier_of  # the child's tier less the parent's
        is_closed = np.isin(tier_of, [tier.number for tier in tiers if tier.is_closed])
        only_next = np.isin(tier_of, [tier.number for tier in tiers if tier.reaches_only_next])
        return np.asarray((step < 0) | ((step == 0) & is_closed) | ((step > 1) & only_next))

    def tier_numbers(self, tiers: Sequence[Tier]) -> np.ndarray:
        """Each variable's tier, or NaN if it has none.

        Where several tiers match a variable, its exact name wins, and then the longest pattern.
        """
        matches = [
            (len(text) if self._is_pattern(text) else math.inf, variable, tier.number)
            for tier in tiers
            for text in tier.names
            for variable in self.variables(text, "A tier names")
        ]
        tier_of = np.full(len(self._names), np.nan)
        priority_of = np.full(len(self._names), np.nan)
        for priority, variable, number in sorted(matches, reverse=True):
            if np.isnan(tier_of[variable]):
                tier_of[variable] = number
                priority_of[variable] = priority
            elif priority_of[variable] == priority and tier_of[variable] != number:
                raise BnscoreError(f"{self._names[variable]!r} is in two tiers.")
        return tier_of


def tiers_in(settings: Mapping[str, object], names: Sequence[str]) -> list[list[str]]:
    """The variables in each tier, from `Knowledge.settings`. Of several orderings, the first."""
    written = cast(list[list[str]], settings.get("tiers", []))
    tiers = [Tier(number, texts) for number, texts in enumerate(written)]
    with recording_provenance(quietly=True):  # the search has warned of these patterns
        tier_of = Matcher(names).tier_numbers(tiers)
    return [[names[v] for v in np.flatnonzero(tier_of == tier.number).tolist()] for tier in tiers]


def _dotted(name: str) -> str:
    """The name as Tetrad and R write it, with a full stop for each space; and without its case."""
    return loosely(name.replace(" ", "."))


def _compile_wildcards(text: str) -> re.Pattern[str]:
    """A regular expression in which each star of the text matches anything."""
    first, *middle, last = map(re.escape, text.split("*"))
    # Atomic groups keep a pattern of many stars from backtracking for exponential time.
    between = "".join(f"(?>.*?{part})" for part in middle)
    return re.compile(f"{first}{between}.*{last}", re.DOTALL)
