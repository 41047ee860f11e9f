"""`learn_graph`: check the arguments, choose a search, and run it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from bnscore.core.choices import EdgePriorLike, ModelName, SearchName
from bnscore.core.errors import BnscoreError, notify
from bnscore.core.files import PathLike
from bnscore.core.provenance import record, with_provenance
from bnscore.core.running.monitor import Monitor, TimeUp
from bnscore.data.cluster.distributed_table import DistributedTable
from bnscore.dataset import DataLike
from bnscore.defaults import set_up
from bnscore.diagnostics.check_graph import warn_of_misfit
from bnscore.fit.fit_warnings import warn_of_approximation
from bnscore.formats.constraint_files import knowledge_of
from bnscore.formats.graph_files import GraphLike, load_dag
from bnscore.graph.dag import EdgesLike, over_variables
from bnscore.posterior.edge_posterior import check_within_reach
from bnscore.posterior.short_run import likelier_graph, short_run
from bnscore.scores.ess import warn_of_chosen_ess
from bnscore.scores.evidence import BestEvidence
from bnscore.scores.registry import ScoreLike
from bnscore.search.incumbent import Ending
from bnscore.search.methods import Plan
from bnscore.structure.outcomes import result_of
from bnscore.structure.problem import Problem
from bnscore.structure.search_result import SearchResult
from bnscore.structure.solve import solve
from bnscore.structure.strategy import Run


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a search."""

    def __init__(self, best_so_far: SearchResult) -> None:
        self.best_so_far = best_so_far


@with_provenance
def learn_graph(
    data: DataLike,
    *,
    score: ScoreLike | None = None,
    model: ModelName | None = None,
    search: SearchName = "auto",
    edge_prior: EdgePriorLike = None,
    max_parents: int | None = None,
    required: EdgesLike = (),
    forbidden: EdgesLike = (),
    tiers: Iterable[Iterable[str]] = (),
    allowed: EdgesLike | None = None,
    constraints: PathLike | None = None,
    start: GraphLike | None = None,
    seed: int = 0,
    effort: float = 1.0,
    restarts: int = 0,
    time_limit: float | None = None,
    probabilities: bool | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> SearchResult:
    """Search for the graph with the highest score.

    Args:
        score: a name, a score object, or a function from a `Family` to a float. By default
            `"evidence"`, or `"bic"` on data with `auto=False` or latent variables.
        model: `"tables"` gives each joint state of the discrete parents a distribution of its own.
            Under `"linear"` each node is a regression, so any kind may be a parent of any;
            `"smooth"` adds splines where they score better, and `"auto"` takes the best of these.
            That is the default, but for categorical data under another score than the evidence.
        search: `"auto"` is `"exact"` where that is quick, and otherwise `"order"`; neither is ever
            worse than `"hc"`. `"tabu"` goes on from where `"hc"` stops. `"tree"` gives each
            variable one parent at most, beyond its required ones.
        edge_prior: the prior probability that a pair is joined, `"auto"` to estimate it with the
            graph, as by default under the evidence, or `"uniform"` over graphs. The search includes
            this prior; the result's `score` leaves it out.
        max_parents: the most parents that a variable may have.
        required, forbidden: edges, as pairs, as text or in a file. `*` in a name is a wildcard.
        tiers: lists of names, or "A,B; C". An edge may run within a tier or to a later one.
        allowed: the only edges that may be used, besides the required ones.
        constraints: a file of any of these, in our format or in Tetrad's.
        start: the graph to climb from. It must keep the constraints.
        seed: the random seed. The same seed gives the same graph.
        effort: multiplies the work of `"auto"`, `"order"` and `"tabu"`, repeatably.
        restarts: how often to rerun `"hc"` or `"tabu"`, from random changes to the best graph.
        time_limit: seconds of searching after which to stop with the best graph so far.
        probabilities: whether a short run gives each edge and each direction its probability. It
            may take three times as long as the search, and may find a better graph. By default it
            does under the evidence.
        n_jobs: the number of threads; by default, one for each core.
        progress: whether to show a bar during long work; by default, in a terminal.

    >>> found = learn_graph(bn.load_dataset("coronary"))
    >>> len(found.graph.edges), found.method, found.optimal
    (8, 'evidence', True)
    """
    plan = Plan(search, seed, effort, restarts)
    if search == "tree" and start is not None:
        raise BnscoreError("The search 'tree' finds the best tree outright, and takes no start.")
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    with Monitor(n_jobs, progress, time_limit) as monitor:
        graph = None if start is None else load_dag(start)
        setup = set_up(
            data, score, model, knowledge=knowledge, names=() if graph is None else graph.nodes
        )
        encoded, chosen, of_edges = setup.data, setup.score, setup.edge_prior(edge_prior)
        if graph is not None:
            graph = over_variables(graph, encoded.names, "The start graph names", encoded.lagged)
        problem = Problem.of(encoded, setup.model, chosen, knowledge, graph)
        first = problem.first_graph() if graph is None else problem.constraints.start_from(graph)
        record({"edge_prior": of_edges, "start": graph and repr(graph), "time_limit": time_limit})
        monitor.start_clock()
        if probabilities:
            check_within_reach(encoded, chosen)
        run = Run(plan, monitor)
        solved, outcome = solve(problem, run, first, of_edges)
        result = result_of(solved, outcome, plan.settings())
        if outcome.ending is Ending.INTERRUPTED:
            raise Interrupted(result)
        if probabilities is None:
            probabilities = isinstance(chosen, BestEvidence) and _is_within_reach(solved, search)
        if probabilities and not result.stopped:
            result = _with_probabilities(result, solved, run)
    if isinstance(problem.data, DistributedTable):
        result.fit.prefetch()
    warn_of_chosen_ess(chosen, result.traits.prior, result.n_samples)
    warn_of_approximation(result.fit, chosen)
    warn_of_misfit(result.fit)
    return result


def _is_within_reach(problem: Problem, search: SearchName) -> bool:
    """The posterior is over all graphs, and so says nothing of the best tree. A long table's fits
    are too dear for it."""
    try:
        check_within_reach(problem.data, problem.score)
    except BnscoreError:
        return False
    return search != "tree" and not problem.model.chooses_on_sample(problem.data)


def _with_probabilities(result: SearchResult, problem: Problem, run: Run) -> SearchResult:
    try:
        posterior = short_run(problem, run, result)
        if outcome := likelier_graph(problem, run, posterior):
            result = result_of(problem, outcome, run.plan.settings())
            posterior = replace(posterior, best=result)
        return replace(result, probabilities=posterior)
    except TimeUp:
        notify("The time ran out before the edges' probabilities were found.")
        return result
    except KeyboardInterrupt:
        raise Interrupted(result) from None
