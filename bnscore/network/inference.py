"""Queries with unobserved variables, which pgmpy's sum-product eliminates.

A product of hundreds of probabilities underflows, so the observed cells go in first, in logarithms.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bnscore.local.table import ProbabilityTable
from bnscore.network.rows import UNOBSERVED

Tables = Mapping[str, ProbabilityTable]  # in topological order
Scope = tuple[str, ...]


def log_joints(tables: Tables, codes: Mapping[str, np.ndarray], target: str = "") -> np.ndarray:
    """ln p(the observed cells) of each row; with a target, jointly with each of its states."""
    distinct, inverse = np.unique(np.column_stack([*codes.values()]), axis=0, return_inverse=True)
    rows = (zip(codes, row, strict=True) for row in distinct.tolist())
    observed = ({name: code for name, code in row if code != UNOBSERVED} for row in rows)
    with np.errstate(divide="ignore"):
        return np.array([_log_joint(tables, seen, target) for seen in observed])[inverse.ravel()]


def _log_joint(tables: Tables, seen: dict[str, int], target: str) -> np.ndarray:
    from pgmpy.factors import factor_sum_product
    from pgmpy.factors.discrete import DiscreteFactor

    logs = _log_factors(tables, seen, target)
    scale = logs.pop((), np.zeros(()))
    if not logs:
        return scale
    factors = []
    for scope, values in logs.items():
        peak = values.max() if values.max() > -np.inf else 0
        factors.append(DiscreteFactor(list(scope), values.shape, np.exp(values - peak)))
        scale = scale + peak
    summed = factor_sum_product([target or next(iter(logs))[0]], factors).values
    return np.asarray(scale + np.log(summed if target else summed.sum()))


def _log_factors(tables: Tables, seen: dict[str, int], target: str) -> dict[Scope, np.ndarray]:
    """The tables at the observed cells, added up where their hidden variables are the same."""
    needed = {*seen, target}
    logs: dict[Scope, np.ndarray] = {}
    for name in reversed(list(tables)):
        if name in needed:  # any other has nothing observed below it, and sums to 1
            needed.update(tables[name].parents)
            family = (*tables[name].parents, name)
            table = tables[name].probabilities.reshape([len(tables[v].states) for v in family])
            reduced = table[tuple(seen.get(v, slice(None)) for v in family)]
            hidden = [v for v in family if v not in seen]
            scope = tuple(sorted(hidden))
            logs[scope] = logs.get(scope, 0) + np.log(reduced).transpose(
                [*map(hidden.index, scope)]
            )
    return logs
