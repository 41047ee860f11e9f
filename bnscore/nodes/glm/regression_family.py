"""`RegressionFamily`: what the families of all regression nodes share, and the choice of terms."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, Self

from bnscore.core.errors import BnscoreError
from bnscore.glm.terms.term import Term
from bnscore.graph.annotations import TermChoice
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.design import Block, Design, TermTypes

MAX_DOUBT = 4.0  # nats by which a promise may be too low
MIN_ROWS_PER_COLUMN = 4  # with fewer, no pair of parents is tried


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFamily(FamilyFit):
    """`blocks` has a term for each parent, in their order, and then any for pairs of them."""

    design: Design
    child_number: int
    blocks: tuple[Block, ...]

    def _no_counts(self) -> NoReturn:
        raise BnscoreError(f"{self.child!r} is a regression, so its family has no table of counts.")

    # A user's score that was written for a `Family` is told why it fails here.
    q = r = counts = parent_states = property(_no_counts)

    @property
    def n_cells(self) -> int:
        return 0

    @cached_property
    def levels(self) -> list[int]:
        """That of each column."""
        return [level for block in self.blocks for level in block.levels]

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(block.term for block in self.blocks)

    @property
    def log_prior_of_terms(self) -> float:
        return sum(block.term.log_prior for block in self.blocks)

    @property
    def choices(self) -> tuple[TermChoice, ...]:
        """Those that are more than a line in the parent's own units, or a factor."""
        own_lines = [self.design.line(v.name, v.scale).choice for v in self.parent_variables]
        return tuple(block.choice for block in self.blocks if block.choice not in own_lines)

    def blocks_with(self, new: Block) -> tuple[Block, ...]:
        """In place of any term that has the same parents."""
        for place, block in enumerate(self.blocks):
            if block.choice.parents == new.choice.parents:
                return (*self.blocks[:place], new, *self.blocks[place + 1 :])
        return (*self.blocks, new)

    @abstractmethod
    def with_term(self, new: Block) -> Self: ...

    def promises(self, offers: Sequence[Block], score: float) -> Iterable[tuple[float, Block]]:
        """About what each offer adds to the family's score, highest first."""
        return zip(itertools.repeat(math.inf), offers)

    def with_best_terms(self, types: TermTypes, score: Callable[[FamilyFit], float]) -> Self:
        """One pass tries the offers for each parent, in the order of their names, and each pair."""
        if not types or not self.n_samples:
            return self
        best, best_score = self, score(self)
        places = range(len(self.parent_variables))
        for members in (*zip(places), *itertools.combinations(places, 2)):
            if len(members) > 1 and self.n_samples < MIN_ROWS_PER_COLUMN * (len(best.levels) + 1):
                break
            base, base_score = best, best_score
            present = tuple(base.blocks[place].choice for place in members)
            offers = [new for new in self.design.offers(types, present) if new.choice != present[0]]
            for promise, new in base.promises(offers, base_score) if offers else ():
                if promise <= max(0, best_score - base_score - MAX_DOUBT):
                    break
                tried = base.with_term(new)
                if (tried_score := score(tried)) > best_score:
                    best, best_score = tried, tried_score
        return best
