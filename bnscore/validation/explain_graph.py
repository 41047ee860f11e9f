"""`explain_graph`: what each edge is worth, and which changes would help."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bnscore.core.choices import ModelName
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.files import PathLike
from bnscore.core.phrases import listing
from bnscore.core.provenance import with_provenance
from bnscore.core.running.monitor import Monitor
from bnscore.dataset import DataLike
from bnscore.evidence.ties import TOLERANCES_PER_STEP, tolerance
from bnscore.fit.fit_warnings import warn_of_approximation
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.em_fit import check_enough_complete_rows
from bnscore.fit.missing.lost_information import NoCurvature
from bnscore.fit.resolve import fit_and_tune, resolve_graph, set_up_graph
from bnscore.fit.score_graph import GraphScore, scored
from bnscore.fit.score_support import check_score
from bnscore.formats.constraint_files import knowledge_of
from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.graph.constraints import Constraints, graph_of, parent_numbers
from bnscore.graph.dag import EdgesLike
from bnscore.graph.text import arrow
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.nodes.form import NoMaximum
from bnscore.scores.registry import ScoreLike
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import (
    ADD,
    MOVES,
    REMOVE,
    REVERSE,
    Move,
    allowed_moves,
    edge_matrix,
    move_gains,
    moved,
    toggle_gains,
)
from bnscore.structure.skipped_families import warn_of_skipped_edges
from bnscore.structure.structural_em.gain_estimates import GainEstimates
from bnscore.validation.explain_result import GraphExplanation
from bnscore.validation.open_forms import with_open_forms

MAX_REFITS = 30  # with gaps, of additions and of reversals: each takes a run of EM


@with_provenance
def explain_graph(
    data: DataLike,
    graph: GraphLike,
    *,
    score: ScoreLike | None = None,
    model: ModelName | None = None,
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
        model: as in `score_graph`. Every family takes its best form, before a change and after.
        against: a second graph, to see which variables' parents make the gap between the two.

    The other arguments are those of `learn_graph`. An `ess` of "auto" is chosen for `graph`, and
    then held. With gaps, only the most promising additions and reversals are listed.

    >>> why = explain_graph(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> sorted(why.moves.iloc[0].tolist()[:3])
    ['M. Work', 'P. Work', 'add']
    """
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    other = None if against is None else load_graph(against)
    names = () if other is None else other.nodes
    setup, dag = set_up_graph(data, graph, score, model, knowledge=knowledge, names=names)
    encoded, forms, chosen, *_ = setup
    dag = with_open_forms(dag, forms.name)  # or a gain would not start from the graph's score
    fit, chosen = fit_and_tune(encoded, dag, forms, check_score(chosen, encoded, forms))
    knowledge = knowledge.without_in_tiers(encoded.statuses)
    problem = Problem.of(encoded, forms, chosen, knowledge)
    explained = scored(fit, chosen)
    if explained.score == -np.inf:
        raise BnscoreError(f"{chosen.name} rules this graph out, so no change has a finite gain.")
    warn_of_approximation(fit, chosen)

    parents = parent_numbers(fit.graph, encoded.names)
    is_edge = edge_matrix(parents)
    _warn_of_breaches(is_edge, Constraints.build(encoded.names, knowledge, lagged=encoded.lagged))
    is_allowed = allowed_moves(parents, problem.constraints)
    has_skipped = warn_of_skipped_edges(problem, fit.graph)
    with Monitor(n_jobs, progress) as monitor:
        if encoded.has_gaps:
            gains = _gains_with_gaps(problem, fit, is_allowed, monitor)
        else:
            gains = move_gains(toggle_gains(problem, parents, monitor))

    losses = _ranked(explained, -gains[[REMOVE]], is_edge[None], "loss").drop(columns="move")
    moves = _ranked(explained, gains, is_allowed & np.isfinite(gains), "gain")
    rival = None
    if other is not None:
        rival_graph = with_open_forms(resolve_graph(other, setup), forms.name)
        rival = scored(problem.fit(rival_graph), chosen)
    return GraphExplanation(
        scored=explained,
        rival=rival,
        _edges=losses,
        _moves=moves,
        _settings=dict(problem.constraints.given),
        _has_skipped_edges=has_skipped,
    )


def _gains_with_gaps(
    problem: Problem, fit: GraphFit, is_allowed: np.ndarray, monitor: Monitor
) -> np.ndarray:
    """The gains of every removal, and of the other moves that look best. The rest are NaN."""
    graph = parent_numbers(fit.graph, fit.data.names)
    estimates = GainEstimates(problem, monitor).around(fit)
    moves = [Move(REMOVE, *edge) for edge in np.argwhere(edge_matrix(graph)).tolist()]
    for kind in (ADD, REVERSE):
        best = np.argsort(-estimates[kind][is_allowed[kind]], kind="stable")[:MAX_REFITS]
        moves += [Move(kind, *edge) for edge in np.argwhere(is_allowed[kind])[best].tolist()]

    gains = np.full(is_allowed.shape, np.nan)
    before = fit.score_parts(problem.score).total
    for done, move in enumerate(moves):
        monitor.report("Fitting each change", done / len(moves))
        changed = problem.fit(graph_of(moved(graph, move), fit.data.names))
        with contextlib.suppress(NoCurvature, NoMaximum, TooLarge):  # such a graph has no score
            if move.kind != REMOVE:
                check_enough_complete_rows(changed)
            gains[move] = changed.score_parts(problem.score).total - before
    return gains


def _ranked(
    explained: GraphScore, values: np.ndarray, is_listed: np.ndarray, measure: str
) -> pd.DataFrame:
    """The listed moves with their values, highest first. Ties, to within rounding, go by name."""
    moves, parents, children = np.nonzero(is_listed.swapaxes(1, 2))
    rounding = tolerance(explained.score)
    listed = values[moves, children, parents]
    listed = np.where(np.abs(listed) <= rounding, 0.0, listed)
    order = np.argsort(-np.rint(listed / (TOLERANCES_PER_STEP * rounding)), kind="stable")
    names = np.array(explained.graph.nodes, object)
    columns = {
        "move": np.array(MOVES, object)[moves],
        "from": names[parents],
        "to": names[children],
        measure: listed,
    }
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def _warn_of_breaches(is_edge: np.ndarray, constraints: Constraints) -> None:
    breaches = {
        "rule out": is_edge & ~constraints.allowed,
        "require": ~is_edge & constraints.allowed & ~constraints.optional,
    }
    names = constraints.names
    for verb, is_breach in breaches.items():
        edges = [arrow(names[parent], names[child]) for child, parent in np.argwhere(is_breach)]
        if edges:
            warn(f"The graph goes against the constraints, which {verb} {listing(edges)}.")
