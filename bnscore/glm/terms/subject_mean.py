"""The term that parts a parent's effect within a subject from how subjects differ."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnscore.core.context import STEP, SUBJECT, WEIGHT
from bnscore.core.scales import Scale
from bnscore.core.series import Lagged
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Cells, Variable
from bnscore.glm.terms.curve import line_type
from bnscore.glm.terms.term import Change, Readable, Rows, Term
from bnscore.graph.annotations import TermChoice

MAX_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class SubjectMean(Term):
    """The mean of the parent's line over its subject's rows. The mean of an earlier step would
    hold the child itself, so that has the subject's first value instead."""

    line: Term

    name = "subject mean"
    n_parents = 2
    is_by_subject = True

    @classmethod
    def offers(cls, rows: Encoded, present: Sequence[TermChoice]) -> list[TermChoice]:
        (parent,), scales = present[0].parents, present[0].scales
        if parent in rows.between or len(rows.variable(parent).states) > MAX_COLUMNS + 1:
            return []
        return [TermChoice(cls.name, (parent, SUBJECT), 0, scales and (*scales, Scale.name))]

    @classmethod
    def fitted(cls, rows: Rows, variables: tuple[Variable, ...]) -> Self:
        return cls(variables, rows.line_of(variables[0]))

    @cached_property
    def levels(self) -> np.ndarray:
        return self.line.levels

    @property
    def log_prior(self) -> float:
        return -math.log(2)

    @property
    def _takes_first(self) -> bool:
        return bool(Lagged.of(self.variables[0].name).lag)

    def columns(self, cells: Cells, *, is_own_row_left_out: bool = False) -> np.ndarray:
        """`cells` are all the rows, and may have gaps. A subject without a value is average."""
        parent, subjects = self.variables[0], cells[SUBJECT]
        rows = np.flatnonzero(parent.is_observed(cells[parent.name]))
        if self._takes_first and STEP in cells:
            rows = rows[np.argsort(cells[STEP][rows], kind="stable")]
            firsts = np.full(subjects.max(initial=0) + 1, -1)
            firsts[subjects[rows[::-1]]] = cells[STEP][rows[::-1]]
            rows = rows[cells[STEP][rows] == firsts[subjects[rows]]]
        weights = cells[WEIGHT][rows]
        lines = self.line.columns({parent.name: cells[parent.name][rows]})
        own = np.zeros((len(lines) + 1, len(subjects)))
        own[:, rows] = np.vstack([lines * weights, weights])
        sums = np.array([np.bincount(subjects, terms)[subjects] for terms in own])
        sums = sums - own * is_own_row_left_out
        return np.asarray(sums[:-1] / sums[-1].clip(np.finfo(float).tiny))

    @property
    def in_words(self) -> str:
        return "with the subject's first" if self._takes_first else "with the subject's mean"

    def changes(self) -> list[Change]:
        """The parent's own term is then that within a subject."""
        words = "of the subject's first value" if self._takes_first else "between, less within"
        return [change._replace(words=f"{change.words}, {words}") for change in self.line.changes()]

    def readable(self, weights: np.ndarray) -> Readable:
        constant, by_name = self.line.readable(weights)
        which = "first" if self._takes_first else "mean"
        return Readable(constant, {f"{name} (subject's {which})": w for name, w in by_name.items()})

    def to_json(self) -> dict[str, Any]:
        return {"line": self.line.to_json()}

    @classmethod
    def from_json(cls, variables: tuple[Variable, ...], entry: Any) -> Self:
        return cls(variables, line_type(variables[0]).from_json(variables[:1], entry["line"]))
