"""`RegressionFamily`: what the families of all regression nodes share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, Self

from bnscore.core.errors import BnscoreError
from bnscore.glm.bases import Term
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.design import Design


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFamily(FamilyFit):
    """Each parent has a level: 0 for a line or a factor, and 1 to 3 for ever freer curves."""

    columns: Design
    child_number: int
    parent_numbers: tuple[int, ...]
    levels: tuple[int, ...]

    def _no_counts(self) -> NoReturn:
        raise BnscoreError(f"{self.child!r} is a regression, so its family has no table of counts.")

    # A user's score that was written for a `Family` is told why it fails here.
    q = r = counts = parent_states = property(_no_counts)

    @cached_property
    def places(self) -> list[int]:
        """The numbers of the parents' columns."""
        return self.columns.places_of(self.parent_numbers, self.levels)

    @cached_property
    def column_levels(self) -> list[int]:
        return [self.columns.levels[place] for place in self.places]

    @property
    def terms(self) -> tuple[Term, ...]:
        pairs = zip(self.parent_numbers, self.levels, strict=True)
        return tuple(self.columns.terms[parent].up_to(level) for parent, level in pairs)

    @abstractmethod
    def with_levels(self, levels: tuple[int, ...]) -> Self:
        """The same family with other levels, none of which is lower."""

    def levels_worth_trying(self, place: int, levels: list[int], score: float) -> list[int]:
        """Those levels of one parent that may beat the family's score. By default, all."""
        return levels

    def with_best_levels(self, max_level: int, score: Callable[[FamilyFit], float]) -> Self:
        """One pass over the parents, in the order of their names, tries each level of each."""
        if not max_level or not self.n_samples:
            return self
        best = self
        best_score = score(self)
        for place, parent in enumerate(self.parent_numbers):
            base = best
            levels = self.columns.curved_levels(parent, max_level)
            for level in base.levels_worth_trying(place, levels, best_score) if levels else ():
                curved = base.with_levels((*base.levels[:place], level, *base.levels[place + 1 :]))
                curved_score = score(curved)
                if curved_score > best_score:
                    best = curved
                    best_score = curved_score
        return best
