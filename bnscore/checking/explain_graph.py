"""`explain_graph`: what each edge is worth, and which changes would help."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bnscore.checking.explain_result import GraphExplanation
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.files import PathLike
from bnscore.core.phrases import listing
from bnscore.core.provenance import with_provenance
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.evidence.ties import TOLERANCES_PER_STEP, tolerance
from bnscore.fitting.fit_warnings import warn_of_approximation
from bnscore.fitting.graph_fit import GraphFit
from bnscore.fitting.resolve import fit_of, resolve_graph, settle
from bnscore.fitting.score_graph import scored
from bnscore.graph.constraints import Constraints, Parents, parent_numbers
from bnscore.graph.dag import DAG, EdgesLike
from bnscore.graph.knowledge import Knowledge
from bnscore.graph.text import arrow
from bnscore.inference.elimination_plan import TooLarge
from bnscore.io.graphs.constraint_files import knowledge_of
from bnscore.io.graphs.graph_files import GraphLike
from bnscore.learning.problem import Problem, unmixed
from bnscore.missing.lost_information import NoCurvature
from bnscore.preparing.dataset import DataLike, encode
from bnscore.scores.base import Score
from bnscore.scores.registry import ScoreLike, as_score
from bnscore.search.crossover import topological_order
from bnscore.support import check_suits

MOVES, (ADD, REMOVE, REVERSE) = ("add", "remove", "reverse"), range(3)
MAX_REFITS = 30  # with gaps, of additions and of reversals: each takes a run of EM


@with_provenance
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
    then held. With gaps, only the most promising additions and reversals are listed.

    >>> why = explain_graph(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> why.moves.round(1).iloc[0].tolist()[:3]
    ['add', 'M. Work', 'P. Work']
    """
    encoded = encode(data)
    fit, chosen = settle(encoded, graph, check_suits(as_score(score), encoded))
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    limits = Problem.of(encoded, chosen, knowledge).constraints
    own, parents = scored(fit, chosen), parent_numbers(fit.graph, encoded.names)
    if own.score == -np.inf:
        raise BnscoreError(f"{chosen.name} rules this graph out, so no change has a finite gain.")
    warn_of_approximation(fit, chosen)
    is_edge = np.zeros((len(parents),) * 2, bool)
    for child, members in enumerate(parents):
        is_edge[child, list(members)] = True
    _warn_of_breaches(is_edge, Constraints.build(encoded.names, knowledge))

    is_open = _open_moves(parents, is_edge, limits)
    with Monitor(n_jobs, progress) as monitor:
        if encoded.has_gaps:
            gains = _observed_gains(fit, chosen, is_edge, is_open, monitor)
        else:
            gains = _gains(encoded, chosen, parents, monitor)
    is_open &= np.isfinite(gains)

    def listed(values: np.ndarray, is_listed: np.ndarray, measure: str) -> pd.DataFrame:
        """Highest first. Ties, to within rounding, go by name."""
        kinds, tails, heads = np.nonzero(is_listed.swapaxes(1, 2))
        found, names = values[kinds, heads, tails], np.array(encoded.names, object)
        found = np.where(np.abs(found) <= tolerance(own.score), 0.0, found)
        step = TOLERANCES_PER_STEP * tolerance(own.score)
        order = np.argsort(-np.rint(found / step), kind="stable")
        columns = {"move": np.array(MOVES, object)[kinds], "from": names[tails], "to": names[heads]}
        return pd.DataFrame({k: v[order] for k, v in (columns | {measure: found}).items()})

    edges = listed(-gains[[REMOVE]], is_edge[None], "loss").drop(columns="move")
    other = None if against is None else resolve_graph(against, encoded, chosen)
    rival = None if other is None else scored(fit_of(encoded, other), chosen)
    return GraphExplanation(own, rival, edges, listed(gains, is_open, "gain"), dict(limits.given))


def _gains(data: Encoded, score: Score, parents: Sequence[Parents], monitor: Monitor) -> np.ndarray:
    """[move, child, parent]"""
    unbounded = Problem(data, score, Constraints.build(data.names, Knowledge(), (), unmixed(data)))
    rows = np.array(
        unbounded.scorer(monitor, len(parents) ** 2).neighbours(list(enumerate(parents)))
    )
    toggles = rows - rows.diagonal()[:, None]
    return np.array([toggles, toggles, toggles + toggles.T])


def _observed_gains(
    fit: GraphFit, score: Score, is_edge: np.ndarray, is_open: np.ndarray, monitor: Monitor
) -> np.ndarray:
    """Those of every removal, and of the other moves that look best on a filled-in table."""
    names, filled = fit.data.names, fit.filled(np.random.default_rng(0))
    guesses = _gains(filled, score, parent_numbers(fit.graph, names), monitor)
    moves = [(REMOVE, *edge) for edge in np.argwhere(is_edge)]
    for move in (ADD, REVERSE):
        best = np.argsort(-guesses[move][is_open[move]], kind="stable")[:MAX_REFITS]
        moves += [(move, *edge) for edge in np.argwhere(is_open[move])[best]]
    gains, before = np.full(is_open.shape, np.nan), fit.tally(score).total
    for done, (move, child, parent) in enumerate(moves):
        monitor.report("Fitting each change", done / len(moves))
        edge = names[parent], names[child]
        edges = set(fit.graph.edges) ^ ({edge, edge[::-1]} if move == REVERSE else {edge})
        with contextlib.suppress(NoCurvature, TooLarge):  # such a graph has no score
            gains[move, child, parent] = (
                fit_of(fit.data, DAG(edges, names)).tally(score).total - before
            )
    return gains


def _open_moves(parents: Sequence[Parents], is_edge: np.ndarray, limits: Constraints) -> np.ndarray:
    """[move, child, parent]: those that close no cycle, and break no further constraint."""
    is_above, is_far_above = np.zeros((2, *is_edge.shape), bool)
    for child in topological_order(parents):
        is_far_above[child] = is_above[list(parents[child])].any(axis=0)
        is_above[child] = is_far_above[child] | is_edge[child]
    can_gain = limits.allowed & (is_edge.sum(axis=1) < limits.max_parents)[:, None]
    can_lose = is_edge & (limits.optional | ~limits.allowed)
    return np.array(
        [can_gain & ~is_edge & ~is_above.T, can_lose, can_lose & can_gain.T & ~is_far_above]
    )


def _warn_of_breaches(is_edge: np.ndarray, limits: Constraints) -> None:
    breaches = {
        "rule out": is_edge & ~limits.allowed,
        "require": ~is_edge & limits.allowed & ~limits.optional,
    }
    for verb, found in breaches.items():
        if edges := [arrow(limits.names[a], limits.names[b]) for b, a in np.argwhere(found)]:
            warn(f"The graph goes against the constraints, which {verb} {listing(edges)}.")
