"""How many lags a series needs: the longest at which any earlier step earns an edge.

A step must earn it beside all the later ones that a cheap stand-in would take, or it might only
stand for those. All the numbers of lags are judged on the same rows.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from bnscore.core.context import STEP
from bnscore.core.running.monitor import Monitor
from bnscore.core.series import Lagged
from bnscore.data.encoded import Encoded
from bnscore.graph.constraints import Constraints, Parents
from bnscore.graph.knowledge import Knowledge
from bnscore.nodes.criterion import CellPrior, Criterion, Hyperparameters, Method
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.design import too_large
from bnscore.nodes.glm.stand_in_scorer import StandInScorer
from bnscore.nodes.model import Model, model_named
from bnscore.scorer.scorer import Scorer, toggled

MAX_LAGS = 4
MAX_LAGGED_VARIABLES = 1_000
MIN_ROWS = 15
# The share of the rows that must remain with one lag, and with more.
MIN_SHARES = (0.5, 0.75)
MAX_PARENTS = 8
CURVE_LEVELS = (0, 1)  # of the stand-ins; a line alone misses a U-shaped effect
_EVIDENCE = Criterion(Method.EXACT, Hyperparameters(CellPrior(ess=1.0), 1.0), allows_laplace=True)


def most_lags(data: Encoded) -> int:
    """Those that leave enough of the rows, which are in order, and have none yet."""
    places = np.arange(data.n_rows)
    follows = np.diff(data.context.get(STEP, places), prepend=-2) == 1
    depths = places - np.maximum.accumulate(np.where(follows, 0, places))
    is_named_so = any(Lagged.of(name).lag for name in data.names)
    for lags in range(0 if is_named_so else MAX_LAGS, 0, -1):
        n_left = np.count_nonzero(depths >= lags)
        is_narrow = lags == 1 or len(data.names) * lags <= MAX_LAGGED_VARIABLES
        if is_narrow and n_left >= max(MIN_ROWS, MIN_SHARES[lags > 1] * data.n_rows):
            return lags
    return 0


def chosen_lags(data: Encoded) -> int:
    """Among those that the data has."""
    if not data.lagged or too_large(data) or not data.is_observed().any(axis=1).all():
        return 0
    model = model_named("auto")
    data = model.prepared(data)
    random = np.random.default_rng(0)
    filled = data.with_cells(data.cells_filled_at_random(random)) if data.has_gaps else data
    constraints = Constraints.build(data.names, Knowledge(), lagged=data.lagged)
    monitor = Monitor(1, False)
    stand_ins = [StandInScorer(filled, level, constraints, monitor) for level in CURVE_LEVELS]
    lags = np.array([Lagged.of(name).lag for name in data.names])
    children = np.flatnonzero((lags == 0) & ~np.isin(data.names, list(data.between))).tolist()
    price = math.log(len(data.lagged) * np.count_nonzero(lags == 0))
    for lag, child in itertools.product(range(lags.max(), 0, -1), children):
        parents: Parents = ()
        for _ in range(MAX_PARENTS):
            for new in _best_addition(stand_ins[0], child, parents, (lags > 0) & (lags < lag)):
                parents = toggled(parents, new)
        tried = {
            new for one in stand_ins for new in _best_addition(one, child, parents, lags == lag)
        }
        if any(_gain(model, data, child, parents, new) > price for new in tried):
            return lag
    return 0


def _best_addition(
    scorer: Scorer, child: int, parents: Parents, is_allowed: np.ndarray
) -> list[int]:
    """None, unless one gains."""
    (row,) = scorer.neighbours([(child, parents)])
    gains = np.where(is_allowed, row - row[child], 0).round(6)
    gains[list(parents)] = 0
    return [int(gains.argmax())] if gains.max() > 0 else []


def _gain(model: Model, data: Encoded, child: int, parents: Parents, new: int) -> float:
    """On the rows that show the larger family."""

    def score(family: FamilyFit) -> float:
        return family.score(_EVIDENCE)

    members = sorted([child, *parents, new]) if data.has_gaps else list(range(len(data.names)))
    rows = data.rows_showing(members) if data.has_gaps else data
    if rows.n_rows < MIN_ROWS:
        return -math.inf
    after, before = (
        model.best_score(score, rows, members.index(child), [members.index(p) for p in of])
        for of in (toggled(parents, new), parents)
    )
    return after - before
