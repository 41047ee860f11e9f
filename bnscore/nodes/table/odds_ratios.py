"""A table's coefficients: odds ratios against baseline states, pooled and in each stratum.

A stratum is a joint state of the other parents. Each has a 2 × 2 table of counts, whose rows are
two states of the parent, and whose columns are two of the child.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bnscore.data.variable import Variable
from bnscore.glm.coefficient import (
    EMPTY_CELL,
    LOGISTIC_STD,
    POOLED,
    Coefficient,
    contrasts_of,
    states_in_words,
)
from bnscore.nodes.distribution import NO_COUNT

# Jeffreys's prior. Under BDeu's far smaller counts, one row would make an odds ratio look sure.
LEAST_PRIOR_COUNT = 0.5


def odds_ratios(
    child: Variable, parents: Sequence[Variable], counts: np.ndarray, prior_count: float
) -> Iterator[Coefficient]:
    """`counts` is [the parents' joint state, the child's state]."""
    added = max(prior_count, LEAST_PRIOR_COUNT)
    outcomes = contrasts_of(child, counts.sum(axis=0))
    by_parent = counts.reshape(*(len(parent.states) for parent in parents), -1)
    for place, parent in enumerate(parents):
        others = [*parents[:place], *parents[place + 1 :]]
        strata = np.moveaxis(by_parent, place, -2).reshape(-1, len(parent.states), counts.shape[1])
        contrasts = contrasts_of(parent, strata.sum(axis=(0, 2)))
        for child_state, child_first, outcome in outcomes:
            for state, first, term in contrasts:
                tables = strata[:, [state, first]][:, :, [child_state, child_first]]
                for ratio in _pooled_and_apart(parent, term, tables, others, added):
                    yield ratio._replace(outcome=outcome)


def _pooled_and_apart(
    parent: Variable, term: str, tables: np.ndarray, others: Sequence[Variable], added: float
) -> Iterator[Coefficient]:
    def ratio_of(compared: np.ndarray, prior_count: float) -> Coefficient:
        estimate, error = _mantel_haenszel(compared + prior_count)
        rows = float(compared.sum())
        return Coefficient(parent.name, term, estimate, error, 1 / LOGISTIC_STD, rows=rows)

    # A table with an empty row or column says nothing of its odds ratio.
    least_margins = np.minimum(tables.sum(axis=1), tables.sum(axis=2)).min(axis=1)
    telling = np.flatnonzero(least_margins >= NO_COUNT)
    is_filled = tables[telling] >= NO_COUNT
    if others and len(telling):
        has_diagonals = (is_filled[:, 0] & is_filled[:, 1, ::-1]).any(axis=0).all()
        if has_diagonals:
            yield ratio_of(tables[telling], 0)._replace(note=POOLED)
        else:
            yield ratio_of(tables[telling], added)._replace(note=f"{POOLED}, {EMPTY_CELL}")
    for stratum, cells in zip(telling.tolist(), is_filled, strict=True):
        yield ratio_of(tables[[stratum]], added)._replace(
            where=", ".join(states_in_words(others, stratum)),
            note="" if cells.all() else EMPTY_CELL,
        )


def _mantel_haenszel(tables: np.ndarray) -> tuple[float, float]:
    """The common log odds ratio, and its error (Robins, Breslow and Greenland, 1986).

    For one table, those are ln(ad/bc) and √(1/a + 1/b + 1/c + 1/d).
    """
    a, b, c, d = tables.reshape(-1, 4).T
    n = a + b + c + d
    alike, unlike = a * d / n, b * c / n
    weights = alike / alike.sum() + unlike / unlike.sum()
    variance = weights @ (((a + d) / alike.sum() + (b + c) / unlike.sum()) / n) / 2
    return math.log(alike.sum() / unlike.sum()), math.sqrt(variance)
