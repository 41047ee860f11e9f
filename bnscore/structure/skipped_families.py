"""Families without a finite score, which a search passes over, where that may have mattered.

A regression has no highest likelihood if some state of its discrete parents has too few rows, or
if it fits exactly. BGe scores every family, so it judges whether a skipped edge was worth having.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import first_few, option
from bnscore.core.running.monitor import Monitor
from bnscore.graph.constraints import parent_numbers
from bnscore.graph.dag import DAG
from bnscore.graph.text import Edge, arrow
from bnscore.scorer.scorer import Scorer
from bnscore.scores.bge import BGe
from bnscore.search.methods import Plan
from bnscore.structure.exact_fits import exactly_fitting_edges
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import allowed_toggle_gains, edge_matrix

MIN_GAIN = -1.0  # under BGe; below it, a skipped edge would have been left out anyway
MAX_NAMED = 6


class SkippedEdge(NamedTuple):
    edge: Edge
    fault: str


def skipped_edges(problem: Problem, graph: DAG, scorer: Scorer) -> list[SkippedEdge]:
    """The allowed edges that have no score beside this graph's, best first under BGe."""
    data = problem.data
    parents = parent_numbers(graph, data.names)
    has_room = np.array([len(members) < problem.constraints.max_parents for members in parents])
    could_be_added = problem.constraints.optional & ~edge_matrix(parents) & has_room[:, None]
    could_be_added[[data.index[name] for name in data.discrete]] = False
    has_no_score = could_be_added & (allowed_toggle_gains(scorer, parents) == -np.inf)
    if not has_no_score.any():
        return []
    by_bge = replace(problem, score=BGe()).scorer(scorer.monitor, len(parents) ** 2)
    gains = allowed_toggle_gains(by_bge, parents)
    matters = has_no_score & (gains > MIN_GAIN)
    skipped = []
    for child, parent in np.argwhere(matters)[np.argsort(-gains[matters], kind="stable")].tolist():
        members = sorted([*parents[child], parent])
        form = problem.model.best_form(data, child, members, BGe())
        fault = form.fit(data, child, members).fault
        if fault:  # or else a user's score ruled it out on purpose
            skipped.append(SkippedEdge((data.names[parent], data.names[child]), fault))
    return skipped


def warn_of_skipped_edges(problem: Problem, graph: DAG, *, has_climbed: bool = False) -> bool:
    """Say whether there were any. After a climb, this uses any kernels that the climb loaded."""
    if not problem.data.continuous or problem.data.has_gaps:  # structural EM names its own
        return False
    if problem.model.is_costly:
        skipped = [SkippedEdge(*found) for found in exactly_fitting_edges(problem, graph)]
    else:
        n = len(problem.data.variables)
        max_families = Plan("hc").max_families(n) if has_climbed else n * n
        with Monitor(n_jobs=1, progress=False) as monitor:
            skipped = skipped_edges(problem, graph, problem.scorer(monitor, max_families))
    if not skipped:
        return False
    edges = first_few([arrow(*one.edge) for one in skipped], MAX_NAMED)
    warn(
        f"{problem.score.name} has no value with these edges, so they were skipped, though the "
        f"data may well support them: {edges}. {skipped[0].fault} The likelihood then has no "
        f"maximum. {option('score', 'evidence')} scores every edge."
    )
    return True
