"""`edge_posterior`: the exact posterior probability of every edge."""

from __future__ import annotations

from collections.abc import Iterable

from bnscore.averaging.result import EdgePosterior
from bnscore.averaging.sums import DagSums
from bnscore.data.dataset import DataLike, encode
from bnscore.data.notes import data_notes
from bnscore.errors import BnscoreError, option
from bnscore.files import PathLike
from bnscore.formats.knowledge import knowledge_of
from bnscore.graph.dag import EdgesLike
from bnscore.journal import journalled
from bnscore.learning.result import result_of
from bnscore.running.monitor import Monitor
from bnscore.scores.registry import ScoreLike, as_score
from bnscore.scoring.doubts import doubt_learned
from bnscore.scoring.problem import Problem
from bnscore.search.exact import best_graph
from bnscore.search.incumbent import Ending, Outcome
from bnscore.search.subsets import MOST_WORK, all_families, list_parent_sets

MOST_VARIABLES = 20
MOST_SAMPLES = 1e12  # m ln m is then rounded to 0.004 nats, which moves a probability by 0.001


class PosteriorTooLarge(BnscoreError):
    """The exact sum is out of reach, and the bootstrap is the way out."""


@journalled
def edge_posterior(
    data: DataLike,
    *,
    score: ScoreLike = "bic",
    max_parents: int | None = None,
    required: EdgesLike = (),
    forbidden: EdgesLike = (),
    tiers: Iterable[Iterable[str]] = (),
    allowed: EdgesLike | None = None,
    constraints: PathLike | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> EdgePosterior:
    """Sum the evidence over all DAGs that keep the constraints, for up to 20 variables.

    The arguments are those of `learn_graph`. The score must estimate the evidence.

    >>> edges = edge_posterior(bn.load_dataset("coronary"))
    >>> round(edges.best_probability, 2), round(float(edges.matrix.loc["M. Work", "Family"]), 2)
    (0.11, 0.84)
    """
    chosen, encoded = as_score(score), encode(data)
    if not chosen.estimates_evidence:
        raise BnscoreError(
            f"{chosen.name} does not estimate the evidence, so it gives no probabilities. "
            "Use 'bic', 'laplace' or 'bdeu', or bootstrap_edges (--method bootstrap)."
        )
    if encoded.has_gaps:
        raise PosteriorTooLarge(
            "The exact sum over graphs needs rows without gaps. Use bootstrap_edges "
            "(--method bootstrap)."
        )
    knowledge = knowledge_of(max_parents, required, forbidden, tiers, allowed, constraints)
    problem = Problem.of(encoded, chosen, knowledge)
    limits = problem.constraints
    if encoded.n_samples > MOST_SAMPLES:
        raise BnscoreError(
            f"The weights add up to {encoded.n_samples:.3g}. Past {MOST_SAMPLES:.0e}, rounding in "
            "the scores would show in the probabilities. Scale the weights down, or use "
            "learn_graph."
        )
    if len(encoded.names) > MOST_VARIABLES:
        raise PosteriorTooLarge(
            f"Exact edge probabilities take at most {MOST_VARIABLES} variables, and here are "
            f"{len(encoded.names):,}. Use bootstrap_edges (--method bootstrap)."
        )
    with Monitor(n_jobs, progress) as monitor:
        scorer = problem.scorer(monitor, all_families(len(encoded.names)))
        listing = list_parent_sets(scorer, MOST_WORK, prune=False)
        if listing is None:
            raise PosteriorTooLarge(
                f"Scoring every parent set would take more than an hour. Set "
                f"{option('max_parents')}, or use bootstrap_edges (--method bootstrap)."
            )
        table = listing.scored_by(scorer)
        sums, top = DagSums(table, monitor, is_small=scorer.is_small), best_graph(table, monitor)
    best = result_of(problem, Outcome("exact", Ending.PROVEN, top, (("exact", top.total),)), {})
    doubt_learned(best.fit, chosen)
    source = " ".join(["Each number is an exact sum over all graphs.", *data_notes(encoded)])
    return EdgePosterior(
        "posterior probability",
        best.method,
        best.n_samples,
        encoded.names,
        sums.edges,
        source,
        {"score": best.method, **limits.given},
        limits,
        best,
        sums,
    )
