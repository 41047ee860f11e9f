"""`compare_scores`: the approximations beside the evidence, for one graph or for several."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import overload

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_integer, check_positive
from bnscore.core.choices import ModelName
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import listing, option
from bnscore.core.provenance import record, recording_provenance, with_provenance
from bnscore.data.encoded import Encoded
from bnscore.data.resampling import subsample
from bnscore.data.variable import Kind
from bnscore.dataset import DataLike
from bnscore.defaults import Setup, set_up
from bnscore.evidence.compare_models import Name
from bnscore.fit.comparison.regression_comparison import compare_regressions, needs_sampling
from bnscore.fit.comparison.sampled_comparison import SampledComparison, compare_with_gaps
from bnscore.fit.comparison.score_comparison import (
    ScoreComparison,
    compare_complete,
    error_in_words,
)
from bnscore.fit.comparison.score_ranking import ScoreRanking, rank_comparisons
from bnscore.fit.fit_warnings import LARGE_ERROR, warn_of_strength
from bnscore.fit.graph_fit import GraphFit
from bnscore.fit.missing.em_fit import EMFit
from bnscore.fit.missing.sampled_evidence import Sampling
from bnscore.fit.resolve import fit_and_tune, fit_graph, resolve_graph
from bnscore.fit.score_support import (
    check_evidence_with_gaps,
    check_score,
    has_laplace_with_gaps,
    prior_for,
)
from bnscore.formats.graph_files import GraphLike, load_graph
from bnscore.graph.dag import CPDAG, DAG
from bnscore.nodes.form import NoMaximum
from bnscore.nodes.model import Model, full_tables
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.ess import with_provisional_ess
from bnscore.scores.laplace import Laplace
from bnscore.scores.registry import as_prior


@overload
def compare_scores(
    data: DataLike,
    graph: dict[Name, GraphLike],
    *,
    prior: Prior | str = ...,
    model: ModelName | None = ...,
    effort: float = ...,
    seed: int = ...,
    n_jobs: int | None = ...,
    progress: bool | None = ...,
) -> ScoreRanking: ...
@overload
def compare_scores(
    data: DataLike,
    graph: GraphLike,
    *,
    prior: Prior | str = ...,
    model: ModelName | None = ...,
    effort: float = ...,
    seed: int = ...,
    n_jobs: int | None = ...,
    progress: bool | None = ...,
) -> ScoreComparison: ...
@with_provenance
def compare_scores(
    data: DataLike,
    graph: GraphLike | Mapping[Name, GraphLike],
    *,
    prior: Prior | str = BDeu(),
    model: ModelName | None = None,
    effort: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ScoreComparison | ScoreRanking:
    """Set BIC and the Laplace approximation beside the exact evidence under `prior`.

    Given a mapping from name to graph, rank the graphs under each of the three. They take one
    model, as in `fit_network`. A graph keeps the forms that it was scored with, and the evidence
    chooses those of any other.

    With gaps, and for a regression of a label or a count, the evidence is
    sampled: the other arguments are the sampler's, and `effort` multiplies its work. Gaps beside
    measurements leave no evidence to compare with, so there it takes the complete rows.

    >>> both = compare_scores(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> round(both.bic - both.exact, 2), round(both.laplace - both.exact, 2)
    (1.9, 0.0)
    """
    sampling = Sampling(
        check_positive("effort", effort), check_integer("seed", seed), n_jobs, progress
    )
    given = graph if isinstance(graph, Mapping) else {"": graph}
    if not given:
        raise BnscoreError("Give at least one graph to rank.")
    graphs = {name: load_graph(one) for name, one in given.items()}
    shared = _set_up(data, list(graphs.values()), as_prior(prior), model)
    encoded = shared.data
    chosen = prior_for(encoded, as_prior(prior))
    record({"prior": chosen.name, "model": model})
    comparisons = {}
    for name, loaded in graphs.items():
        own = shared if encoded.is_auto else _set_up(encoded, [loaded], chosen, model)
        dag = resolve_graph(loaded, own._replace(score=chosen))
        _check_prior(chosen, encoded, own.model)
        fit, tuned = fit_and_tune(encoded, dag, own.model, chosen)
        comparisons[name] = _compare_on(fit, tuned, sampling)
    if any(isinstance(comparison, SampledComparison) for comparison in comparisons.values()):
        record({"effort": effort, "seed": seed})
    for comparison in comparisons.values():
        warn_of_strength(comparison.fit, comparison.prior)
    if not encoded.has_gaps:
        _warn_of_laplace(max(comparisons.values(), key=lambda c: abs(c.laplace - c.exact)))
    return rank_comparisons(comparisons) if isinstance(graph, Mapping) else comparisons[""]


def _set_up(
    data: DataLike, graphs: Sequence[DAG | CPDAG], prior: Prior, model: ModelName | None
) -> Setup:
    """With gaps, only full tables of categorical variables have all three scores."""
    setup = set_up(data, Laplace(prior), model, graphs=graphs)
    dataset, encoded = setup.dataset, setup.data
    if not encoded.has_gaps or not encoded.is_auto:
        return setup
    if has_laplace_with_gaps(encoded, full_tables()):
        return setup if model else setup._replace(model=full_tables())
    if dataset is None or dataset.names_missing or encoded.hidden:
        return setup
    complete = dataset.revised(dataset.schema, drops_gaps=True)
    return setup._replace(data=complete.encoded, dataset=complete)


def _check_prior(prior: Prior, data: Encoded, model: Model) -> None:
    """A regression needs no closed form under the prior, since its evidence can be sampled."""
    check_evidence_with_gaps("The comparison of scores", data, model)
    measurements = [v.name for v in data.variables if v.kind is Kind.MEASUREMENT]
    if model.is_full_tables:
        check_score(prior, data, model)
    elif measurements and with_provisional_ess(prior).criterion.prior.strength is None:
        raise BnscoreError(
            f"The prior {prior.name} does not cover the continuous {listing(measurements, 3)}. "
            f"Give {option('prior', 'bge')}."
        )
    check_score(Laplace(prior), data, model)


def _compare_on(fit: GraphFit, prior: Prior, sampling: Sampling) -> ScoreComparison:
    if isinstance(fit, EMFit):
        return compare_with_gaps(fit, prior, sampling)
    if any(map(needs_sampling, fit.families)):
        return compare_regressions(fit, prior, sampling)
    return compare_complete(fit, prior)


def errors_by_size(whole: ScoreComparison) -> pd.DataFrame:
    """The errors on ever smaller random parts of the rows, each within the one before.

    A part that is too small, or whose sampled evidence is unsure, has NaN.
    """
    data = whole.fit.data.distinct()
    random = np.random.default_rng(0)
    sizes = np.unique(np.geomspace(min(10, data.n_samples), data.n_samples, 14).round().astype(int))
    errors = pd.DataFrame(np.nan, sizes, ["BIC", "Laplace"])
    for size in sizes[::-1]:
        data = subsample(data, size, random)
        with recording_provenance(quietly=True), contextlib.suppress(NoMaximum):
            fit = fit_graph(data, whole.graph, whole.fit.model, whole.prior)
            part = _compare_on(fit, whole.prior, Sampling(effort=0.15))
            if part.is_sure:
                errors.loc[size] = part.bic - part.exact, part.laplace - part.exact
    return errors


def _warn_of_laplace(comparison: ScoreComparison) -> None:
    """Warn where the expansion at the MLE fails, and the one at the MAP would not."""
    error = comparison.laplace - comparison.exact
    if abs(error) < LARGE_ERROR or not comparison.is_sure:
        return
    at_map = Laplace(comparison.prior, at="map")
    error_at_map = comparison.fit.score_parts(at_map).total - comparison.exact
    if abs(error_at_map) < abs(error) / 2:
        kind = "sampled" if isinstance(comparison, SampledComparison) else "exact"
        warn(
            f"Laplace at the MLE is {error_in_words(error)} the {kind} evidence, because the prior "
            f"is not weak beside the data. At the MAP it is {error_in_words(error_at_map)}: use "
            "Laplace(prior, at='map') (--score laplace-map)."
        )
