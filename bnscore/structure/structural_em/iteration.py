"""Structural EM (Friedman, 1998): fill the gaps under the best graph, search, and repeat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bnscore.core.errors import warn
from bnscore.data.encoded import Encoded
from bnscore.fit.missing.em_fit import check_enough_complete_rows
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.nodes.form import NoMaximum
from bnscore.scores.penalised import AIC
from bnscore.search.incumbent import Outcome
from bnscore.search.methods import Plan
from bnscore.structure.alternation import MAX_ITERATIONS, Alternation
from bnscore.structure.edge_prior import sparse_edge_prior
from bnscore.structure.problem import Problem
from bnscore.structure.strategy import Graph, Run, raise_if_cut_short
from bnscore.structure.structural_em.observed_climb import climb_on_observed_rows

DENSE_ITERATIONS = 3
FEW_GAPS = 0.15  # as a share of a column; with more, a sampled filling is made and searched twice
EFFORT_PER_ITERATION = 0.3


def has_exact_fillings(problem: Problem) -> bool:
    return problem.model.has_exact_e_step(problem.data) or bool(problem.data.hidden)


def has_many_gaps(data: Encoded) -> bool:
    return bool(max(data.gap_counts.values()) > FEW_GAPS * data.n_samples)


def structural_em(alternation: Alternation, run: Run) -> None:
    """Searches of filled-in rows find a good graph quickly. The observed rows then mend it."""
    alternation.score_the_start()
    _search_filled_rows(alternation, run)
    _mend(alternation, run, None)


def sampled_structural_em(
    alternation: Alternation,
    run: Run,
    solve_filled: Callable[[Problem, Graph], tuple[Problem, Outcome]],
) -> None:
    """Here a fit is costly, and the rows that show a family soon find what a filling hides.

    The first filling is under the user's start, or else under a sketch of randomly filled rows.
    `solve_filled` also estimates any prior on edges that is still open.
    """
    random = np.random.default_rng(run.plan.seed)
    data = alternation.problem.data
    has_start = list(alternation.best) != alternation.problem.constraints.required

    def with_rows(filled: Encoded) -> Problem:
        return replace(alternation.problem, data=filled, score=alternation.score)

    if not has_start:
        filled = with_rows(data.with_cells(data.cells_filled_at_random(random)))
        sparse = replace(
            filled, edge_prior=filled.edge_prior or sparse_edge_prior(filled.constraints)
        )
        alternation.adopt(replace(run, only_sketches=True).search(sparse, alternation.best))
    for iteration in range(1 + has_many_gaps(data)):
        run.monitor.report("Imputing")
        filled = with_rows(alternation.best_fit.filled(random))
        filled, outcome = solve_filled(filled, alternation.best)
        alternation.problem = replace(alternation.problem, edge_prior=filled.edge_prior)
        if has_start or iteration or not alternation.adopt(outcome):
            alternation.offer(outcome.search, outcome.best.parents)
            raise_if_cut_short(outcome)
    run.kept.filled = filled
    _mend(alternation, run, filled)


def _mend(alternation: Alternation, run: Run, filled: Problem | None) -> None:
    alternation.why_skipped.clear()  # what filled cells suggested may well be absurd
    climb_on_observed_rows(alternation, run.monitor, filled, is_tree=run.plan.search == "tree")
    if alternation.why_skipped:
        warn(
            "Some changes to the graph looked promising, but have no score, and were skipped. "
            f"{alternation.why_skipped[0]}"
        )


def _search_filled_rows(alternation: Alternation, run: Run) -> None:
    """Filled cells echo the graph that filled them, and so hide the edges that it lacks.

    The first iterations therefore fill them under a graph with too many edges, as AIC gives.
    """
    random = np.random.default_rng(run.plan.seed)

    def filled_under(graph: Graph) -> Encoded:
        run.monitor.report("Imputing")
        if graph == alternation.best:
            return alternation.best_fit.filled(random)
        fit = alternation.rough_fit(graph)
        check_enough_complete_rows(fit)
        return fit.filled(random)

    def refilled_densely(filled: Encoded) -> Encoded:
        if alternation.problem.data.hidden:
            return filled
        problem = replace(alternation.problem, data=filled, score=AIC())
        dense = replace(run, plan=Plan("hc")).search(problem, alternation.best)
        raise_if_cut_short(dense)
        try:
            return filled_under(dense.best.parents)
        except (NoMaximum, TooLarge):  # then the sparser graph's filling has to do
            return filled

    filled = refilled_densely(filled_under(alternation.best))
    for iteration in range(MAX_ITERATIONS):
        if iteration < DENSE_ITERATIONS:
            filled = refilled_densely(filled)
        is_better = _search_briefly(alternation, filled, run, random)
        if not is_better and iteration >= DENSE_ITERATIONS:
            return
        filled = filled_under(alternation.best)


def _search_briefly(
    alternation: Alternation, filled: Encoded, run: Run, random: np.random.Generator
) -> bool:
    seed = int(random.integers(2**32))
    plan = replace(run.plan, seed=seed, effort=run.plan.effort * EFFORT_PER_ITERATION)
    return alternation.search(filled, alternation.score, alternation.best, replace(run, plan=plan))
