"""`RegressionFamily`: what the families of all regression nodes share, and the choice of terms."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, Self

import numpy as np

from bnscore.core.context import SUBJECT
from bnscore.core.errors import BnscoreError
from bnscore.glm.terms.term import Term
from bnscore.graph.annotations import TermChoice
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.design import Block, Design, TermTypes

MIN_ROWS_PER_COLUMN = 4  # with fewer, no pair of parents is tried


@dataclass(frozen=True, eq=False, repr=False)
class RegressionFamily(FamilyFit):
    """`blocks` has a term for each parent, in their order, and then any further ones."""

    design: Design
    child_number: int
    blocks: tuple[Block, ...]

    def _no_counts(self) -> NoReturn:
        raise BnscoreError(f"{self.child!r} is a regression, so it has no table of counts.")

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
        chosen = (block.choice for block in self.blocks if block.choice not in own_lines)
        return tuple(sorted(chosen, key=lambda choice: (len(choice.parents), choice.parents)))

    @property
    def has_intercepts(self) -> bool:
        """Whether each subject has one of its own."""
        return False

    def context_std(self, weights: np.ndarray) -> float:
        """That of what the context adds to a predictor. `weights` has each column's in turn."""
        is_own = np.repeat(
            [b.term.needs_context for b in self.blocks], [len(b.levels) for b in self.blocks]
        )
        if not is_own.any():
            return 0.0
        x = self.design.columns([b for b in self.blocks if b.term.needs_context], slice(None))[1:]
        shares = self.design.table.row_weights / self.design.table.n_samples
        added = weights.reshape(len(is_own), -1)[is_own].T @ x * np.sqrt(shares)
        return math.hypot(*np.hypot.reduce(added, axis=1)) / math.sqrt(len(added))

    def blocks_with(self, new: Block) -> tuple[Block, ...]:
        """In place of any term that has the same parents."""
        for place, block in enumerate(self.blocks):
            if block.choice.parents == new.choice.parents:
                return (*self.blocks[:place], new, *self.blocks[place + 1 :])
        return (*self.blocks, new)

    def with_term(self, new: Block) -> Self:
        return self.with_blocks(self.blocks_with(new))

    @abstractmethod
    def with_blocks(self, blocks: tuple[Block, ...]) -> Self: ...

    def promises(self, offers: Sequence[Block], score: float) -> Iterable[tuple[float, Block]]:
        """About what each offer adds to the family's score, highest first."""
        return zip(itertools.repeat(math.inf), offers)

    def with_best_terms(self, types: TermTypes, score: Callable[[FamilyFit], float]) -> Self:
        """One pass tries the offers for the context, for each parent, in the order of their names,
        and for each pair."""
        if not types or not self.n_samples:
            return self
        design, best, best_score = self.design, self, score(self)

        def try_in_turn(offers: list[Block]) -> None:
            nonlocal best, best_score
            base_score = best_score
            for promise, new in best.promises(offers, base_score) if offers else ():
                if promise <= best_score - base_score or promise <= 0:
                    break
                tried = best.with_term(new)
                if (tried_score := score(tried)) > best_score:
                    best, best_score = tried, tried_score

        for line in design.context_lines(self.child_number) if design.table.shapes else ():
            try_in_turn([line, *design.offers_beside(types, line.choice)])
        for block in self.blocks:
            try_in_turn(design.offers_beside(types, block.choice))
        own = [block.choice for block in best.blocks[: len(self.blocks)]]
        pairs = list(itertools.combinations(own, 2))
        if design.has_intercepts(self.child_number):
            pairs = [*((choice, TermChoice("", (SUBJECT,))) for choice in own), *pairs]
        for pair in pairs:
            if self.n_samples >= MIN_ROWS_PER_COLUMN * (len(best.levels) + 1):
                try_in_turn(design.offers_beside(types, *pair))
        return best
