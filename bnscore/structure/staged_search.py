"""The default search where every family costs a fit, as a regression does.

With few variables, a cheap stand-in for the score guides the exact search. The rest is for more.

The stand-in is searched first, and the pairs that it links are the candidates.
The order search then runs on the true scores among those. Whatever else the stand-in would add to
a family of that graph becomes a candidate too, and the search goes on. A wide table has many such
proposals, nearly all false, so there only those that a climb takes become candidates.

In a long table each fit is dear, and the stand-in's own errors are significant. There the first
graph is that of a tenth of the rows, found in the same way, and all the rows only climb from it.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bnscore.core.errors import BnscoreError
from bnscore.core.running.monitor import Monitor
from bnscore.nodes.glm.residual_screen import ResidualScreen
from bnscore.nodes.glm.stand_in_scorer import StandInScorer
from bnscore.scorer.scorer import Scorer
from bnscore.search.exact import guided
from bnscore.search.exact.dynamic_programming import best_graph, plan_exact
from bnscore.search.exact.listing import list_parent_sets
from bnscore.search.incumbent import Candidate, Ending, Incumbent, Outcome
from bnscore.search.local.hill_climbing import hill_climb
from bnscore.search.methods import Plan
from bnscore.search.order.order_search import OrderSearch
from bnscore.structure.problem import Problem
from bnscore.structure.single_moves import edge_matrix

MAX_NARROW = 12  # variables
MAX_ROUNDS = 3
MAX_SKETCHED_ROWS = 50_000
SAMPLED_SHARE = 0.1  # of a longer table's rows
SKETCH_LEVEL = 1  # of the curves in the first graph; a line alone misses a U-shaped effect
MAX_STAND_IN_LEVEL = 2  # of the curves that propose edges
STAND_IN_EFFORT = 0.5
QUICK_WORK = 1.0
ROUND_EFFORT = 0.1  # few families are in reach, so a round needs less than a whole search


def staged_search(problem: Problem, incumbent: Incumbent, plan: Plan, monitor: Monitor) -> Outcome:
    incumbent.search = "order"
    sketch = _graph_of_sample(problem, plan, monitor)
    if sketch is None and len(problem.data.names) <= guided.MAX_VARIABLES:
        return _search_few_variables(problem, incumbent, plan, monitor)
    levels = range(MAX_STAND_IN_LEVEL + 1 if problem.model.has_curves else 1)
    stand_ins = [StandInScorer(problem.data, k, problem.constraints, monitor) for k in levels]
    is_long = sketch is not None
    if sketch is None:
        sketches = Incumbent("order", problem.constraints.required)
        sketcher = stand_ins[min(SKETCH_LEVEL, len(stand_ins) - 1)]
        _search_orders(sketcher, sketches, plan.seed, plan.effort * STAND_IN_EFFORT)
        sketch = sketches.best

    screen = ResidualScreen(problem.data, problem.constraints) if problem.data.shapes else None
    is_candidate = _both_ways(edge_matrix(sketch.parents) | edge_matrix(incumbent.best.parents))
    _offer_start_and_sketch(_scorer_among(is_candidate, problem, monitor), incumbent, sketch)
    for _ in range(MAX_ROUNDS):
        if not is_long:
            scorer = _scorer_among(is_candidate, problem, monitor)
            _search_orders(scorer, incumbent, plan.seed, plan.effort * ROUND_EFFORT)
        proposals = [_worth_adding(stand_in, incumbent.best) for stand_in in stand_ins]
        is_proposed = np.any(proposals, axis=0)
        if is_long or len(is_candidate) > MAX_NARROW:
            scorer = _scorer_among(is_candidate | is_proposed, problem, monitor)
            hill_climb(scorer, incumbent.best.parents, incumbent)
            is_proposed = edge_matrix(incumbent.best.parents)
        if screen is not None:  # a pair may help only together, which no climb would find
            is_proposed |= screen.proposals(incumbent.best.parents)
        is_new = is_proposed & ~is_candidate
        if not is_new.any():
            break
        is_candidate |= _both_ways(is_new)
    return incumbent.outcome(Ending.CANDIDATES_SEARCHED)


def _search_few_variables(
    problem: Problem, incumbent: Incumbent, plan: Plan, monitor: Monitor
) -> Outcome:
    scorer = problem.scorer(monitor, max_families=1)  # beside fits, compiled counting saves little
    level = MAX_STAND_IN_LEVEL if problem.model.has_curves else 0
    guide = StandInScorer(problem.data, level, problem.constraints, monitor, is_guide=True)
    listing = list_parent_sets(guide, math.inf, prune=False)
    assert listing is not None, "no limit was set"
    guided.guided_search(scorer, guide, listing, incumbent, plan.effort)
    hill_climb(scorer, incumbent.best.parents, incumbent)
    return incumbent.outcome(Ending.CANDIDATES_SEARCHED)


def _scorer_among(is_candidate: np.ndarray, problem: Problem, monitor: Monitor) -> Scorer:
    narrowed = replace(problem.constraints, allowed=problem.constraints.allowed & is_candidate)
    is_narrow = len(is_candidate) <= MAX_NARROW
    n_families = np.exp2(narrowed.optional.sum(axis=1)).sum() if is_narrow else math.inf
    return replace(problem, constraints=narrowed).scorer(monitor, n_families)


def _graph_of_sample(problem: Problem, plan: Plan, monitor: Monitor) -> Candidate | None:
    """None if the table is short, or if the sample leaves some variable without a score."""
    if min(problem.data.n_rows, problem.data.n_samples) <= MAX_SKETCHED_ROWS:
        return None
    rows = problem.data.distinct()  # in an order of their own
    if rows.n_rows <= MAX_SKETCHED_ROWS:
        return None
    is_drawn = np.random.default_rng(plan.seed).random(rows.n_rows) < SAMPLED_SHARE
    of_sample = replace(problem, data=rows.reweighted(rows.row_weights * is_drawn))
    incumbent = Incumbent("order", problem.constraints.required)
    try:
        staged_search(of_sample, incumbent, plan, monitor)
    except BnscoreError:
        return None
    return incumbent.best


def _search_orders(scorer: Scorer, incumbent: Incumbent, seed: int, effort: float) -> None:
    """A small job tries them all, and so never waits for the annealing to be compiled."""
    hill_climb(scorer, incumbent.best.parents, incumbent)
    if scorer.is_small and (listing := plan_exact(scorer, QUICK_WORK)):
        incumbent.offer("order", *best_graph(listing.scored_by(scorer), scorer.monitor))
    else:
        OrderSearch(scorer, incumbent, seed=seed, effort=effort).run()


def _offer_start_and_sketch(scorer: Scorer, incumbent: Incumbent, sketch: Candidate) -> None:
    """A family of the sketch that has no true score keeps only its required parents."""
    start = incumbent.best.parents
    required = scorer.constraints.required
    if list(start) != required:
        hill_climb(scorer, start, incumbent)
    scores = np.array(scorer.neighbours(list(enumerate(sketch.parents)))).diagonal()
    families = zip(sketch.parents, required, np.isfinite(scores), strict=True)
    hill_climb(
        scorer, [full if has_score else bare for full, bare, has_score in families], incumbent
    )


def _worth_adding(stand_in: Scorer, graph: Candidate) -> np.ndarray:
    """[child, parent]"""
    rows = np.array(stand_in.neighbours(list(enumerate(graph.parents))))
    return np.asarray(rows > rows.diagonal()[:, None])


def _both_ways(is_edge: np.ndarray) -> np.ndarray:
    return np.asarray(is_edge | is_edge.T)
