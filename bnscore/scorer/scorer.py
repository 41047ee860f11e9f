"""`Scorer`: all that a search may know of the data and the score."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import Constraints, Parents
from bnscore.scorer.closed_form import ClosedForm

FamilyKey = tuple[int, Parents]  # child, parents


class Scorer(Protocol):
    """Scores families of the variables 0 … n − 1.

    Work is in seconds of a fast core, as estimated from the sizes of the jobs alone, so that a
    search that stops by it stops at the same point on every machine.
    """

    n: int
    n_samples: float
    constraints: Constraints
    monitor: Monitor
    is_small: bool  # whether the job is over in Python before Numba would have loaded

    @property
    def work(self) -> float:
        """Spent so far."""

    @property
    def closed_form(self) -> ClosedForm | None:
        """The scores in closed form, if they have one, for a search that is compiled whole."""

    def neighbours(self, families: Sequence[FamilyKey]) -> list[np.ndarray]:
        """For each family, a row of the scores that it has with one parent more or fewer.

        Entry x toggles the parent x, or is −∞ where the constraints forbid that. The child's own
        entry is the score of the family as it is.
        """

    def scores_of(self, families: Sequence[FamilyKey]) -> list[float]:
        """Those of some families that keep the constraints."""

    def parent_sets(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each child, the scores of the parent sets given as bit masks."""

    def ceilings(self, child: int, masks: np.ndarray) -> np.ndarray:
        """For each parent set, what neither it nor a superset can score above."""

    def ceiling_above(self, child: int, parents: Parents) -> float:
        """What no larger set that holds these parents can score above."""

    def neighbours_cost(self, child: int, parents: Parents) -> float:
        """The work of one row of `neighbours`."""

    def neighbours_size(self, child: int, parents: Parents) -> float:
        """How many statistics lie behind one row of `neighbours`."""

    def parent_sets_cost(self, count: float) -> float:
        """The work of scoring so many sets by `parent_sets`."""


def may_toggle(constraints: Constraints, child: int, parents: Parents) -> np.ndarray:
    """Which entries of a row of `neighbours` have a score."""
    is_optional = constraints.optional[child]
    has_score = is_optional & (len(parents) < constraints.max_parents)
    for parent in parents:
        has_score[parent] = is_optional[parent]
    has_score[child] = True
    return np.asarray(has_score)


def toggled(parents: Parents, other: int) -> Parents:
    return tuple(sorted({*parents} ^ {other}))


def mask_of(parents: Parents) -> int:
    return sum(1 << parent for parent in parents)


def members(mask: int) -> Parents:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)
