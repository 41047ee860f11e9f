"""`bootstrap_edges`: how often each edge is learned from resampled data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bnscore.core.arguments import check_integer
from bnscore.core.choices import ModelName, SearchName
from bnscore.core.files import PathLike
from bnscore.core.phrases import counted
from bnscore.core.provenance import recording_provenance, with_provenance
from bnscore.core.running.cluster import Scheduler
from bnscore.core.running.monitor import Monitor
from bnscore.core.running.tasks import run_tasks
from bnscore.data.notes import data_notes
from bnscore.data.resampling import bootstrap_sample
from bnscore.dataset import DataLike
from bnscore.defaults import set_up
from bnscore.diagnostics.check_graph import warn_of_misfit
from bnscore.fit.fit_warnings import warn_of_approximation
from bnscore.formats.constraint_files import knowledge_of
from bnscore.graph.dag import EdgesLike
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.scores.ess import with_provisional_ess
from bnscore.scores.registry import ScoreLike
from bnscore.search.incumbent import Ending
from bnscore.search.methods import Plan
from bnscore.structure.outcomes import learned_graph
from bnscore.structure.problem import Problem
from bnscore.structure.skipped_families import warn_of_skipped_edges
from bnscore.structure.solve import solve, solve_quietly
from bnscore.structure.strategy import Run

MAX_RESAMPLES = 1_000_000


@with_provenance
def bootstrap_edges(
    data: DataLike,
    *,
    resamples: int = 200,
    seed: int = 0,
    score: ScoreLike | None = None,
    model: ModelName | None = None,
    search: SearchName = "hc",
    max_parents: int | None = None,
    required: EdgesLike = (),
    forbidden: EdgesLike = (),
    tiers: Iterable[Iterable[str]] = (),
    allowed: EdgesLike | None = None,
    constraints: PathLike | None = None,
    effort: float = 1.0,
    restarts: int = 0,
    scheduler: Scheduler | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> EdgeProbabilities:
    """Learn a graph from each of many resamples of the rows, and count its edges.

    An edge whose direction its equivalence class leaves open counts half each way, even if the
    shapes of regressions lean one way. The result depends on `seed`, and not on the cores or
    machines that do the work.

    Args:
        resamples: how many graphs to learn.
        scheduler: a Dask client, or the address of a Dask scheduler, to run on.

    The other arguments are those of `learn_graph`, for each resample. Under the default score, the
    prior on edges is estimated once, from all the rows.

    >>> edges = bootstrap_edges(bn.load_dataset("coronary"), resamples=50, score="bic")
    >>> float(edges.table["adjacency"].max())
    1.0
    """
    check_integer("resamples", resamples, 1, MAX_RESAMPLES)
    plan = Plan(search, seed, effort, restarts)
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    setup = set_up(data, score, model, knowledge=knowledge)
    encoded, chosen, model_name = setup.data, setup.score, setup.model.name
    problem = Problem.of(encoded, setup.model, chosen, knowledge)
    rows = encoded if encoded.subjects is not None else encoded.gathered().distinct()
    half_votes = np.zeros((len(encoded.names),) * 2, int)

    def count_votes(_: int, edges: np.ndarray) -> None:
        np.add.at(half_votes, tuple(edges.T), 1)

    with Monitor(n_jobs, progress) as monitor:
        if setup.usual_edge_prior:
            solved, _ = solve_quietly(problem, Run(Plan("auto", seed), monitor), "auto")
            problem = replace(problem, edge_prior=solved.edge_prior)
        job = ResampleSearch(replace(problem, data=rows), plan, resamples)
        run_tasks(job, resamples, count_votes, monitor, stage="Resampling", scheduler=scheduler)
    source = (
        f"These are shares of {counted(resamples, 'resample')}, each searched by {search!r}. They "
        "show how stable an edge is, and are not posterior probabilities."
    )
    settings = {
        "resamples": resamples,
        "score": chosen.name,
        "model": model_name,
        **plan.settings(),
    }
    frequencies = EdgeProbabilities(
        kind="bootstrap frequency",
        method=chosen.name,
        n_samples=encoded.n_samples,
        _names=encoded.names,
        _values=half_votes / (2 * resamples),
        _source=" ".join([source, *data_notes(encoded, model_name)]),
        _settings={**settings, **problem.constraints.given},
        _constraints=problem.constraints,
        _model=model_name,
        _series=encoded.series,
        resampled=job.problem.data,
    )
    consensus = frequencies.consensus()
    warn_of_skipped_edges(replace(problem, score=with_provisional_ess(chosen)), consensus)
    fit = problem.fit(consensus)
    warn_of_approximation(fit, chosen)
    warn_of_misfit(fit)
    return frequencies


@dataclass(frozen=True, eq=False)
class ResampleSearch:
    """All that a worker needs. Resample k has random numbers of its own, wherever it runs."""

    problem: Problem  # on rows whose order owes nothing to the user's
    plan: Plan
    n_resamples: int

    def __call__(self, number: int) -> np.ndarray:
        """Pairs of parent and child, each worth half a vote. A reversible edge goes both ways."""
        random = np.random.default_rng([self.plan.seed, number])
        data = self.problem.data
        problem = replace(self.problem, data=bootstrap_sample(data, random))
        # An edge's first direction is a tie. Settled by name, it would repeat in every resample.
        plan = replace(self.plan, seed=int(random.integers(2**32)), ties=random)
        run = Run(plan, Monitor(n_jobs=1), self.n_resamples)
        with recording_provenance(quietly=True):  # a resample's quirks are not the data's
            _, outcome = solve(problem, run, problem.first_graph(), problem.edge_prior)
        if outcome.ending is Ending.INTERRUPTED:
            raise KeyboardInterrupt
        graph = learned_graph(outcome.best.parents, problem.constraints)
        reversible = set(graph.open_edges)
        second_halves = [edge[::-1] if edge in reversible else edge for edge in graph.edges]
        votes = [(data.index[a], data.index[b]) for a, b in (*graph.edges, *second_halves)]
        return np.array(votes, int).reshape(-1, 2)
