"""Structural EM (Friedman, 1998): fill the gaps under the best graph, search, and repeat."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bnscore.core.errors import warn
from bnscore.data.encoded import Encoded
from bnscore.fit.missing.em_fit import check_enough_complete_rows
from bnscore.inference.elimination.elimination_plan import TooLarge
from bnscore.nodes.form import NoMaximum
from bnscore.scores.penalised import AIC
from bnscore.search.methods import Plan
from bnscore.structure.alternation import MAX_ITERATIONS, Alternation
from bnscore.structure.strategy import Graph, Run, raise_if_cut_short
from bnscore.structure.structural_em.observed_climb import climb_on_observed_rows

DENSE_ITERATIONS = 3
SAMPLED_ITERATIONS = 2
EFFORT_PER_ITERATION = 0.3


def structural_em(alternation: Alternation, run: Run) -> None:
    """Searches of filled-in rows find a good graph quickly. The observed rows then mend it."""
    alternation.score_the_start()
    problem = alternation.problem
    if problem.model.has_exact_e_step(problem.data) or problem.data.hidden:
        _search_filled_rows(alternation, run)
    else:
        _search_sampled_rows(alternation, run)
    alternation.why_skipped.clear()  # what filled cells suggested may well be absurd
    climb_on_observed_rows(alternation, run.monitor, is_tree=run.plan.search == "tree")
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
        run.monitor.report("Filling the gaps")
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


def _search_sampled_rows(alternation: Alternation, run: Run) -> None:
    """Here a fit is costly, and the rows that show a family soon find what a filling hides."""
    random = np.random.default_rng(run.plan.seed)
    for _ in range(SAMPLED_ITERATIONS):
        run.monitor.report("Filling the gaps")
        if not _search_briefly(alternation, alternation.best_fit.filled(random), run, random):
            return


def _search_briefly(
    alternation: Alternation, filled: Encoded, run: Run, random: np.random.Generator
) -> bool:
    seed = int(random.integers(2**32))
    plan = replace(run.plan, seed=seed, effort=run.plan.effort * EFFORT_PER_ITERATION)
    return alternation.search(filled, alternation.score, alternation.best, replace(run, plan=plan))
