"""`explain_graph`: what each edge is worth, and which changes would help."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bnscore.checking.explanation import GraphExplanation
from bnscore.data.dataset import DataLike, encode
from bnscore.errors import BnscoreError, listing, warn
from bnscore.files import PathLike
from bnscore.formats.graphs import GraphLike
from bnscore.formats.knowledge import knowledge_of
from bnscore.graph.constraints import Constraints, Parents, parent_numbers
from bnscore.graph.dag import EdgesLike
from bnscore.graph.knowledge import Knowledge
from bnscore.graph.text import arrow
from bnscore.journal import journalled
from bnscore.running.monitor import Monitor
from bnscore.scores.registry import ScoreLike, as_score
from bnscore.scoring.doubts import doubt_approximation
from bnscore.scoring.graph_score import fit_of, resolve_graph, scored, settle
from bnscore.scoring.problem import Problem
from bnscore.search.crossing import fitting_order
from bnscore.search.incumbent import tolerance

MOVES = ("add", "remove", "reverse")


@journalled
def explain_graph(
    data: DataLike,
    graph: GraphLike,
    *,
    score: ScoreLike = "bic",
    against: GraphLike | None = None,
    max_parents: int | None = None,
    required: EdgesLike = (),
    forbidden: EdgesLike = (),
    tiers: Iterable[Iterable[str]] = (),
    allowed: EdgesLike | None = None,
    constraints: PathLike | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> GraphExplanation:
    """Score every addition, removal and reversal of one edge.

    Args:
        against: a second graph, to see which variables' parents make the gap between the two.

    The other arguments are those of `learn_graph`. An `ess` of "auto" is chosen for `graph`, and
    then held.

    >>> why = explain_graph(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> why.moves.round(1).iloc[0].tolist()[:3]
    ['add', 'M. Work', 'P. Work']
    """
    encoded = encode(data)
    fit, chosen = settle(encoded, graph, as_score(score))
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    limits = Problem.of(encoded, chosen, knowledge).constraints
    own, parents = scored(fit, chosen), parent_numbers(fit.graph, encoded.names)
    if own.score == -np.inf:
        raise BnscoreError(f"{chosen.name} rules this graph out, so no change has a finite gain.")
    doubt_approximation(fit, chosen)
    is_edge = np.zeros((len(parents),) * 2, bool)
    for child, members in enumerate(parents):
        is_edge[child, list(members)] = True
    _doubt_breaches(is_edge, limits)

    unbounded = Problem(encoded, chosen, Constraints.build(encoded.names, Knowledge()))
    with Monitor(n_jobs, progress) as monitor:
        rows = np.array(
            unbounded.scorer(monitor, is_edge.size).neighbours(list(enumerate(parents)))
        )
    toggles = rows - rows.diagonal()[:, None]
    gains = np.array([toggles, toggles, toggles + toggles.T])
    is_open = _open_moves(parents, is_edge, limits) & np.isfinite(gains)

    def listed(values: np.ndarray, is_listed: np.ndarray, measure: str) -> pd.DataFrame:
        """Highest first. Ties, to within rounding, go by name."""
        kinds, tails, heads = np.nonzero(is_listed.swapaxes(1, 2))
        found, names = values[kinds, heads, tails], np.array(encoded.names, object)
        found = np.where(np.abs(found) > tolerance(own.score), found, 0.0)
        order = np.argsort(-np.rint(found / (100 * tolerance(own.score))), kind="stable")
        columns = {"move": np.array(MOVES, object)[kinds], "from": names[tails], "to": names[heads]}
        return pd.DataFrame({k: v[order] for k, v in (columns | {measure: found}).items()})

    edges = listed(-toggles[None], is_edge[None], "loss").drop(columns="move")
    other = None if against is None else resolve_graph(against, encoded, chosen)
    rival = None if other is None else scored(fit_of(encoded, other), chosen)
    return GraphExplanation(own, rival, edges, listed(gains, is_open, "gain"), dict(limits.given))


def _open_moves(parents: Sequence[Parents], is_edge: np.ndarray, limits: Constraints) -> np.ndarray:
    """[move, child, parent]: those that close no cycle, and break no further constraint."""
    is_above, is_far_above = np.zeros((2, *is_edge.shape), bool)
    for child in fitting_order(parents):
        is_far_above[child] = is_above[list(parents[child])].any(axis=0)
        is_above[child] = is_far_above[child] | is_edge[child]
    can_gain = limits.allowed & (is_edge.sum(axis=1) < limits.max_parents)[:, None]
    can_lose = is_edge & (limits.optional | ~limits.allowed)
    return np.array(
        [can_gain & ~is_edge & ~is_above.T, can_lose, can_lose & can_gain.T & ~is_far_above]
    )


def _doubt_breaches(is_edge: np.ndarray, limits: Constraints) -> None:
    is_idle = np.isin(limits.names, list(limits.isolated))
    breaches = {
        "rule out": is_edge & ~limits.allowed & ~is_idle & ~is_idle[:, None],
        "require": ~is_edge & limits.allowed & ~limits.optional,
    }
    for verb, found in breaches.items():
        if edges := [arrow(limits.names[a], limits.names[b]) for b, a in np.argwhere(found)]:
            warn(f"The graph goes against the constraints, which {verb} {listing(edges)}.")
