"""`edge_posterior`: check the arguments, and sum over all graphs or sample them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np

from bnscore.core.arguments import check_choice
from bnscore.core.choices import EdgeMethod, EdgePriorLike, ModelName
from bnscore.core.errors import BnscoreError, Remedy, warn
from bnscore.core.files import PathLike
from bnscore.core.provenance import with_provenance
from bnscore.core.running.cluster import Scheduler
from bnscore.core.running.monitor import Monitor
from bnscore.data.encoded import Encoded
from bnscore.data.notes import data_notes
from bnscore.dataset import DataLike
from bnscore.defaults import set_up
from bnscore.diagnostics.check_graph import warn_of_misfit
from bnscore.fit.fit_warnings import warn_of_approximation
from bnscore.formats.constraint_files import knowledge_of
from bnscore.graph.dag import EdgesLike
from bnscore.posterior.filled_posterior import posterior_with_gaps
from bnscore.posterior.graph_posterior import GraphPosterior, PosteriorPlan
from bnscore.posterior.mcmc.sampler import ChainOptions
from bnscore.posterior.posterior_result import EdgePosterior
from bnscore.posterior.refusals import BOOTSTRAP, NoPosterior
from bnscore.posterior.shaped_directions import shaped_directions, warn_of_shaped_directions
from bnscore.scores.base import CriterionScore, Score
from bnscore.scores.registry import ScoreLike
from bnscore.search.methods import Plan
from bnscore.structure.outcomes import result_of
from bnscore.structure.problem import Problem
from bnscore.structure.search_result import SearchResult
from bnscore.structure.solve import solve_quietly
from bnscore.structure.strategy import Run

MAX_SAMPLED = 500  # variables
MAX_SAMPLES = 1e12  # m ln m is then rounded to 0.004 nats, which moves a probability by 0.001


@with_provenance
def edge_posterior(
    data: DataLike,
    *,
    score: ScoreLike | None = None,
    model: ModelName | None = None,
    method: EdgeMethod = "auto",
    edge_prior: EdgePriorLike = None,
    max_parents: int | None = None,
    required: EdgesLike = (),
    forbidden: EdgesLike = (),
    tiers: Iterable[Iterable[str]] = (),
    allowed: EdgesLike | None = None,
    constraints: PathLike | None = None,
    effort: float = 1.0,
    chains: int = 8,
    seed: int = 0,
    time_limit: float | None = None,
    scheduler: Scheduler | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> EdgePosterior:
    """The posterior probability of each edge, over all DAGs that keep the constraints.

    Args:
        score: one that estimates the marginal likelihood, so not AIC or qNML.
        method: `"exact"` sums over the graphs of up to 20 variables, and `"mcmc"` samples them.
            `"auto"` is exact where that is about as quick, or where the sampler does not converge.
        edge_prior: the prior probability that a pair is joined, before cycles are ruled out. It
            is as in `learn_graph`, whose estimate `"auto"` takes. `"uniform"` is what 2/3 gives.
        effort: multiplies the sampler's work. Four times as much halves its errors. With
            regressions, it also multiplies the size of the largest job that is taken on.
        chains: the number of MCMC chains. Their spread gives the Monte Carlo standard errors.
        time_limit: seconds after which the sampler stops with what it has.
        scheduler: a Dask client, or the address of a Dask scheduler, to run the chains on.

    The other arguments are those of `learn_graph`. With gaps, the numbers are averaged over tables
    whose gaps are drawn, and `effort` multiplies the number of those.

    >>> edges = edge_posterior(bn.load_dataset("coronary"), score="bic")
    >>> round(edges.best_probability, 2), round(float(edges.matrix.loc["M. Work", "Family"]), 2)
    (0.11, 0.84)
    """
    check_choice("method", method, get_args(EdgeMethod))
    if method == "exact" and (time_limit is not None or scheduler is not None):
        raise BnscoreError("time_limit and scheduler are for the sampler, not for the exact sum.")
    options = ChainOptions(effort, chains, seed, time_limit)
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    setup = set_up(data, score, model, knowledge=knowledge)
    of_edges = setup.edge_prior(edge_prior)
    check_within_reach(setup.data, setup.score)
    problem = Problem.of(setup.data, setup.model, setup.score, knowledge)
    with Monitor(n_jobs, progress) as monitor:
        posterior = posterior_of(problem, method, of_edges, options, monitor, scheduler)
    warn_of_shaped_directions(shaped_directions(posterior, posterior.best.fit))
    warn_of_misfit(posterior.best.fit)
    return posterior


def posterior_of(
    problem: Problem,
    method: EdgeMethod,
    edge_prior: float | Literal["auto"] | None,
    options: ChainOptions,
    monitor: Monitor,
    scheduler: Scheduler | None = None,
) -> EdgePosterior:
    search = Run(Plan("auto", options.seed), monitor)
    outcome = None
    if edge_prior == "auto" or problem.data.has_gaps:
        solved, outcome = solve_quietly(problem, search, edge_prior)
        edge_prior = solved.edge_prior
    plan = PosteriorPlan(method, edge_prior, options, scheduler)
    if outcome and problem.data.has_gaps:
        found = posterior_with_gaps(plan, problem, monitor, outcome)
    else:
        problem.check_start(problem.constraints.required)
        start = outcome.best.parents if outcome and problem.model.is_costly else None
        found = plan.run(problem, search, start)
    if not found.converged:
        warn(found.source)
    best = result_of(problem, found.outcome, {})
    warn_of_approximation(best.fit, problem.score)
    return posterior_result(problem, plan, found, best)


def posterior_result(
    problem: Problem, plan: PosteriorPlan, found: GraphPosterior, best: SearchResult
) -> EdgePosterior:
    encoded, chosen, model = problem.data, problem.score, problem.model.name
    edge_prior, options = plan.edge_prior, plan.options
    settings: dict[str, object] = {"score": chosen.name, "model": model, "edge_prior": edge_prior}
    settings |= problem.constraints.given
    if found.chains:
        settings |= {"method": "mcmc", **vars(options)}
    elif found.tables:
        settings |= {"effort": options.effort, "seed": options.seed}
    source = found.source
    notes = [source]
    if best.outcome.has_skipped_edges:
        notes = [source.replace("all graphs", "the graphs that have a score")]
        notes.append("Some edges have none, and are at 0 whatever the data says: see the warning.")
    if edge_prior:
        notes.append(f"Each pair's prior probability of an edge is {edge_prior:.3g}.")
    return EdgePosterior(
        kind="posterior probability",
        method=chosen.name if found.tables else best.method,
        n_samples=best.n_samples,
        _names=encoded.names,
        _values=found.graphs.edges,
        _source=" ".join(notes + data_notes(encoded, model)),
        _settings={name: value for name, value in settings.items() if value is not None},
        _constraints=problem.constraints,
        _model=model,
        best=best,
        converged=found.converged,
        _is_unsettled=found.chains.is_unsettled
        if found.chains
        else np.full(len(encoded.names), not found.converged),
        _graphs=found.graphs,
        _tables=found.tables or (encoded,),
        _edge_price=plan.edge_price,
        _further_price=plan.as_summed(problem).price_of(best.outcome.best.parents),
        _series=encoded.series,
        _form_score=chosen if isinstance(chosen, CriterionScore) else best.traits.prior,
    )


def check_within_reach(data: Encoded, score: Score) -> None:
    if not score.estimates_evidence:
        raise BnscoreError(
            f"{score.name} does not estimate the evidence, so it gives no probabilities.",
            Remedy("use the evidence", "score", "evidence"),
            BOOTSTRAP,
        )
    if data.hidden:
        raise NoPosterior("The posterior over graphs takes no latent variables.", BOOTSTRAP)
    if len(data.names) > MAX_SAMPLED:
        raise NoPosterior(
            f"The posterior over graphs takes at most {MAX_SAMPLED} variables, and here are "
            f"{len(data.names):,}.",
            BOOTSTRAP,
        )
    if data.n_samples > MAX_SAMPLES:
        raise BnscoreError(
            f"The weights add up to {data.n_samples:.3g}. Past {MAX_SAMPLES:.0e}, rounding in "
            "the scores would show in the probabilities. Scale the weights down, or use "
            "learn_graph."
        )
