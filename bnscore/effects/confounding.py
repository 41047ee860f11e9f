"""How far the measured confounders part the arms, and how strong an unmeasured one must be."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.effects.doubly_robust import DoublyRobust

RIDGE = 1e-9


class Sensitivity(NamedTuple):
    """What it would take to explain an effect away.

    Attributes:
        robustness_value: the share of the remaining variance, of both the cause and the outcome,
            that an unmeasured confounder would have to explain (Cinelli and Hazlett, 2020).
        e_value: for a binary outcome, the risk ratio that it would need with both.
        strongest: the measured confounder that could bias the effect most.
        strongest_value: its strength, on the scale of `robustness_value`.
    """

    robustness_value: float
    e_value: float | None = None
    strongest: str | None = None
    strongest_value: float | None = None


def robustness_value(f: float) -> float:
    """`f` is a t statistic, over the root of its degrees of freedom."""
    return 2 / (1 + math.sqrt(1 + 4 / f**2)) if f**2 else 0.0


def e_value(risk_ratio: float) -> float:
    ratio = max(risk_ratio, 1 / risk_ratio)
    return ratio + math.sqrt(ratio) * math.sqrt(ratio - 1)


def balance_of(estimator: DoublyRobust) -> pd.DataFrame:
    """Each confounder's standardised difference between two arms, or correlation with a numeric
    cause, before and after the adjustment. A categorical one has that of its furthest state."""
    propensity, weights = estimator.propensity, estimator.sample.units.weights
    is_counted = _is_compared(estimator)
    ways = []
    for rows in (propensity.exposures, propensity.instruments):
        if estimator.has_arms:
            first, second = rows[:2] * weights
            ways.append(second / second.sum() - first / first.sum())
        else:
            shares = weights * is_counted / (weights @ is_counted)
            ways.append(_standardised(rows[1:], shares)[0] * shares)
    found = {}
    for name in estimator.confounders:
        gaps = (
            _standardised(_columns(estimator.table, name), weights * is_counted) @ np.array(ways).T
        )
        found[estimator.sample.label(name)] = gaps[np.abs(gaps).argmax(axis=0), [0, 1]]
    table = pd.DataFrame.from_dict(found, "index", float, ["before", "after"])
    return table.rename_axis("confounder")


def strengths_of(estimator: DoublyRobust) -> dict[str, float]:
    """Each confounder's, from its partial R² with the cause and with the outcome, by lines."""
    if not estimator.confounders:
        return {}
    weights = estimator.sample.units.weights * _is_compared(estimator)
    blocks = [_columns(estimator.table, name) for name in estimator.confounders]
    cause, outcomes = estimator.propensity.exposures[1], np.nan_to_num(estimator.sample.outcomes)
    columns = _standardised(np.vstack([*blocks, cause, outcomes]), weights)
    products = columns * weights @ columns.T / weights.sum() + RIDGE * np.eye(len(columns))
    ends = np.cumsum([0, *map(len, blocks)])

    def partial_shares(size: int) -> np.ndarray:
        """Of the last of the first `size` columns, given the others."""
        inverse = np.linalg.inv(products[:size, :size])
        places = [slice(*pair) for pair in itertools.pairwise(ends)]
        taken = [inverse[-1, p] @ np.linalg.solve(inverse[p, p], inverse[p, -1]) for p in places]
        return np.asarray(np.clip(taken / inverse[-1, -1], 0, 1 - RIDGE))

    of_cause, of_outcome = partial_shares(len(columns) - 1), partial_shares(len(columns))
    biases = np.sqrt(of_outcome * of_cause / (1 - of_cause))
    return dict(
        zip(
            map(estimator.sample.label, estimator.confounders),
            map(robustness_value, biases.tolist()),
            strict=True,
        )
    )


def _is_compared(estimator: DoublyRobust) -> np.ndarray:
    return np.asarray(estimator.propensity.exposures[:2].any(axis=0))


def _columns(table: Encoded, name: str) -> np.ndarray:
    variable, cells = table.variable(name), table.column(name)
    if variable.kind is not Kind.LABEL:
        return cells[None].astype(float)
    states = np.arange(len(variable.states))
    return np.asarray(cells == (states[1:] if len(states) == 2 else states)[:, None], float)


def _standardised(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum()
    centred = columns - (columns @ shares)[:, None]
    stds = np.hypot.reduce(centred * np.sqrt(shares), axis=1, keepdims=True)
    return np.asarray(centred / np.where(stds > 1e-12 * np.abs(columns).max(), stds, np.inf))
