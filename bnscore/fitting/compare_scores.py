"""`compare_scores`: the approximations beside the evidence, for one graph or for several."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import overload

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_integer, check_positive
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.provenance import record, recording_provenance, with_provenance
from bnscore.evidence.compare_models import Name
from bnscore.fitting.em_fit import EMFit
from bnscore.fitting.fit_warnings import LARGE_ERROR, warn_of_strength
from bnscore.fitting.graph_fit import GraphFit, NoMaximum
from bnscore.fitting.resolve import fit_of, settle
from bnscore.fitting.sampled_comparison import compare_with_gaps
from bnscore.fitting.score_comparison import ScoreComparison, compare_complete, gap_in_words
from bnscore.fitting.score_ranking import ScoreRanking, rank_comparisons
from bnscore.io.graphs.graph_files import GraphLike
from bnscore.missing.sampled_evidence import Sampling
from bnscore.preparing.dataset import DataLike, encode
from bnscore.scores.base import Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.registry import as_prior
from bnscore.support import check_suits, suited


@overload
def compare_scores(
    data: DataLike,
    graph: dict[Name, GraphLike],
    *,
    prior: Prior | str = ...,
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
    effort: float = 1.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ScoreComparison | ScoreRanking:
    """Set BIC and the Laplace approximation beside the exact evidence under `prior`.

    Given a mapping from name to graph, rank the graphs under each of the three. With gaps, the
    evidence is sampled: the other arguments are the sampler's, and `effort` multiplies its work.

    >>> both = compare_scores(bn.load_dataset("coronary"), "Smoking -> Pressure")
    >>> round(both.bic - both.exact, 2), round(both.laplace - both.exact, 2)
    (1.9, 0.0)
    """
    encoded = encode(data)
    chosen = check_suits(suited(as_prior(prior), encoded), encoded)
    sampling = Sampling(
        check_positive("effort", effort), check_integer("seed", seed), n_jobs, progress
    )
    record({"prior": chosen.name} | ({"effort": effort, "seed": seed} if encoded.has_gaps else {}))
    graphs = graph if isinstance(graph, Mapping) else {"": graph}
    if not graphs:
        raise BnscoreError("Give at least one graph to rank.")
    each = {
        name: _compare_on(*settle(encoded, one, chosen), sampling) for name, one in graphs.items()
    }
    for one in each.values():
        warn_of_strength(one.fit, one.prior)
    if not encoded.has_gaps:
        _warn_of_laplace(max(each.values(), key=lambda c: abs(c.laplace - c.exact)))
    return rank_comparisons(each) if graphs is graph else each[""]


def _compare_on(fit: GraphFit, prior: Prior, sampling: Sampling) -> ScoreComparison:
    if isinstance(fit, EMFit):
        return compare_with_gaps(fit, prior, sampling)
    return compare_complete(fit, prior)


def errors_by_size(whole: ScoreComparison) -> pd.DataFrame:
    """The errors on ever smaller random parts of the rows, each within the one before.

    A part that is in doubt, or too small, has NaN.
    """
    data, random = whole.fit.data.distinct(), np.random.default_rng(0)
    sizes = np.unique(np.geomspace(min(10, data.n_samples), data.n_samples, 14).round().astype(int))
    errors = pd.DataFrame(np.nan, sizes, ["BIC", "Laplace"])
    for size in sizes[::-1]:
        # Past this, NumPy cannot draw without replacement.
        if data.is_whole and data.n_samples < 10**9:
            data = data.reweighted(random.multivariate_hypergeometric(data.row_weights, size))
        elif size < data.n_samples:
            data = data.resampled(size, random)
        with recording_provenance(quietly=True), contextlib.suppress(NoMaximum):
            part = _compare_on(fit_of(data, whole.graph), whole.prior, Sampling(effort=0.15))
            if part.is_sure:
                errors.loc[size] = part.bic - part.exact, part.laplace - part.exact
    return errors


def _warn_of_laplace(comparison: ScoreComparison) -> None:
    """Warn where the expansion at the MLE fails, and the one at the MAP would not."""
    gap = comparison.laplace - comparison.exact
    if abs(gap) < LARGE_ERROR:
        return
    at_map = Laplace(comparison.prior, at="map")
    map_gap = comparison.fit.tally(at_map).total - comparison.exact
    if abs(map_gap) < abs(gap) / 2:
        warn(
            f"Laplace at the MLE is {gap_in_words(gap)} the exact evidence, because the prior is "
            f"not weak beside the data. At the MAP it is {gap_in_words(map_gap)}: use "
            "Laplace(prior, at='map') (--score laplace-map)."
        )
