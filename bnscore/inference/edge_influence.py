"""The sign and the strength of each edge of a network, found in one way for every form.

Both describe the child's own distribution as one parent moves and its other parents stay. They are
averages over rows that the network draws, under a fixed seed.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnscore.core.series import Series
from bnscore.data.bins import bin_labels
from bnscore.data.joint_states import row_numbers
from bnscore.data.variable import Cells, Kind, Variable
from bnscore.graph.text import Edge
from bnscore.inference.network import Network
from bnscore.nodes.distribution import Distribution

N_ROWS = 2_000  # a strength is then within about 0.02
N_LEVELS = 48  # the quantiles that stand for a numeric parent, in its strength
N_STEPS = 12  # between the quantiles of a numeric variable, in a sign
RUN_UP = 10  # steps of a series beyond its lags, by which they come to go together
ONE_WAY = 0.9  # the share of all movement that must go one way, for a sign
NO_MOVEMENT = 1e-9  # of a probability; this much is rounding


class Influence(NamedTuple):
    """What a parent does to its child.

    Attributes:
        sign: 1 if the child rises with the parent, −1 if it falls, and 0 if it does both, or if
            either has no order. Of two states, the second is the higher.
        strength: √(1 − exp(−2I)), where I is the mutual information of the two, given the other
            parents, were this one set at random (Linfoot, 1957). For a line with normal noise and
            unrelated normal parents, that is the size of the partial correlation.
    """

    sign: int
    strength: float


def edge_influences(network: Network, edges: Iterable[Edge] | None = None) -> dict[Edge, Influence]:
    """For those edges, or for all. An edge's numbers are the same whichever others are asked."""
    rows = _typical_rows(network)
    influences = {}
    for parent, child in network.graph.edges if edges is None else edges:
        node = network.distributions[child]
        variable = network.distributions[parent].variable
        can_have_sign = _has_order(variable, network) and _has_order(node.variable, network)
        sign = _sign(node, variable, rows) if can_have_sign else 0
        influences[parent, child] = Influence(sign, _strength(node, variable, rows))
    return influences


def higher_state(variable: Variable) -> str:
    """The state that a sign speaks of, if the variable has just two; otherwise empty."""
    return variable.states[1] if len(variable.states) == 2 else ""


def scale_of_strength(network: Network) -> str:
    """In words. Lags move together, so that their partial correlations are far smaller."""
    series = network.graph.annotations.series
    if series and series.lags:
        return "from 0 to 1, were that parent alone set at random"
    return "from 0 to 1 like a partial correlation"


def _has_order(variable: Variable, network: Network) -> bool:
    """A label has one if it has just two states, or if they are bins from low to high."""
    if variable.kind is not Kind.LABEL or len(variable.states) == 2:
        return True
    bins = bin_labels(network.cuts.get(variable.name, ()))
    return variable.states == tuple(label for label in bins if label in variable.states)


def _typical_rows(network: Network) -> Cells:
    """Numbers are kept within the data's range, beyond which a curve is a guess."""
    random = np.random.default_rng(0)
    rows: dict[str, np.ndarray] = {}
    for name, node in network.distributions.items():
        cells = node.draw(N_ROWS, rows, random)
        rows[name] = cells.clip(*network.ranges[name]) if name in network.ranges else cells
    series = network.graph.annotations.series
    return _run_on(network, series, rows, random) if series and series.lags else rows


def _run_on(network: Network, series: Series, start: Cells, random: np.random.Generator) -> Cells:
    """A network draws the earlier steps as unrelated, so run the series until they are not.

    A run could drift or explode. So each variable takes only its ranks from the run, and keeps
    the values of its last step, which are spread as the data's are.
    """
    steps = {name: series.split(name) for name in network.distributions}
    margins = {step.variable: np.sort(start[name]) for name, step in steps.items() if step.lag == 1}
    rows = dict(start)
    for _ in range(series.lags + RUN_UP):
        rows = {name: rows[step.earlier(-1).name] for name, step in steps.items() if step.lag}
        for name, node in network.distributions.items():
            if steps[name].lag:
                continue
            rows[name] = node.draw(N_ROWS, rows, random)
            if name in margins:
                order = np.lexsort((random.random(N_ROWS), rows[name]))
                rows[name] = margins[name][order.argsort()]
    return rows


def _strength(node: Distribution, parent: Variable, rows: Cells) -> float:
    """I is how far a draw of the child moves our belief about the parent, on average."""
    random = np.random.default_rng(0)
    cells = rows[parent.name]
    if not parent.is_discrete:
        cells = _quantiles(cells, (np.arange(N_LEVELS) + 0.5) / N_LEVELS)
    levels, counts = np.unique(cells, return_counts=True)
    settings = [{**rows, parent.name: np.full(N_ROWS, level)} for level in levels]
    prior = counts[:, None] * np.array([_is_seen(node, given) for given in settings])
    prior[:, ~prior.any(axis=0)] = 1
    prior = prior / prior.sum(axis=0)  # [level, row]

    chosen = (random.random(N_ROWS) >= prior.cumsum(axis=0)[:-1]).sum(axis=0)
    drawn = node.draw(N_ROWS, {**rows, parent.name: levels[chosen]}, random)
    logs = np.array([node.log_density(drawn, given) for given in settings])
    logs[prior == 0] = -np.inf
    ratios = np.exp(logs - logs.max(axis=0))
    ratios /= (prior * ratios).sum(axis=0)  # of the posterior to the prior
    divergences = (prior * ratios * np.log(np.where(ratios > 0, ratios, 1))).sum(axis=0)
    return math.sqrt(max(0.0, -math.expm1(-2 * divergences.mean())))


def _sign(node: Distribution, parent: Variable, rows: Cells) -> int:
    """Step the parent up, and see whether the child's probability moves up (Wellman, 1990).

    A step is taken only in the rows that lie on it, and counts by the pairs of rows that it parts.
    """
    cells = rows[parent.name]
    levels = _ladder(parent, cells)
    thresholds = _ladder(node.variable, rows[node.variable.name])[:-1]
    rise = 0.0
    fall = 0.0
    for low, high in pairwise(levels):
        on_step = np.flatnonzero((low <= cells) & (cells <= high))
        repeated = on_step.repeat(len(thresholds))
        others = {name: rows[name][repeated] for name in node.parents}
        before = {**others, parent.name: np.full(len(repeated), low)}
        after = {**others, parent.name: np.full(len(repeated), high)}
        is_seen = _is_seen(node, before) & _is_seen(node, after)
        if not is_seen.any():
            continue
        values = np.tile(thresholds, len(on_step))
        moved_up = (node.cumulative(values, before) - node.cumulative(values, after))[is_seen]
        share_below = np.mean(cells <= low / 2 + high / 2)
        weight = share_below * (1 - share_below)
        rise += weight * moved_up.clip(min=0).mean()
        fall -= weight * moved_up.clip(max=0).mean()
    if max(rise, fall) < max(ONE_WAY * (rise + fall), NO_MOVEMENT):
        return 0
    return 1 if rise > fall else -1


def _ladder(variable: Variable, cells: np.ndarray) -> np.ndarray:
    """Some of its values, from the lowest to the highest."""
    if variable.is_discrete:
        return np.arange(len(variable.states))
    return np.unique(_quantiles(cells, np.linspace(0, 1, N_STEPS + 1)))


def _quantiles(cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.quantile(cells, shares, method="nearest"))  # a count stays whole


def _is_seen(node: Distribution, given: Cells) -> np.ndarray:
    """For each row, whether the data showed its parents' states. If not, the node is a guess."""
    n_rows = len(given[node.parents[0]])
    unseen = node.unseen
    if unseen is None or not unseen.factors:
        return np.ones(n_rows, bool)
    states = row_numbers([given[factor.name] for factor in unseen.factors], unseen.sizes, n_rows)
    return np.asarray(~unseen.is_unseen[states])
