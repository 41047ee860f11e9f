"""The choice between the posterior and the bootstrap, for a user who has not made it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

from bnscore.core.choices import EdgeMethod
from bnscore.core.errors import BnscoreError, warn
from bnscore.dataset import Dataset
from bnscore.defaults import set_up
from bnscore.posterior.bootstrap_edges import bootstrap_edges
from bnscore.posterior.edge_posterior import edge_posterior
from bnscore.posterior.edge_probabilities import EdgeProbabilities
from bnscore.posterior.refusals import NoPosterior


def edges_by_best_method(
    data: Dataset,
    method: EdgeMethod | Literal["bootstrap"],
    *,
    shared: Mapping[str, Any],
    for_posterior: Mapping[str, Any],
    for_bootstrap: Mapping[str, Any],
    questions: Collection[str] = (),
) -> EdgeProbabilities:
    """Under "auto", the posterior where there is one, unless the options call for the bootstrap.

    Args:
        shared: the options that both methods take. It has a score, a model and a scheduler.
        for_posterior, for_bootstrap: those of each method's own options that the user gave.
        questions: the names of further options that only a posterior can serve.
    """
    posterior_only = [*for_posterior, *questions]
    setup = set_up(data, shared["score"], shared["model"])
    posterior_method = _posterior_method(method, {**shared, "score": setup.score}, for_bootstrap)
    is_quick_to_bootstrap = setup.data.has_gaps and setup.model.has_exact_e_step(setup.data)
    if method == "auto" and not posterior_only and is_quick_to_bootstrap:
        posterior_method = None
    if posterior_method is not None:
        try:
            posterior = edge_posterior(data, method=posterior_method, **for_posterior, **shared)
        except NoPosterior as error:
            if method != "auto":
                raise
            if posterior_only:
                message = f"{error} But the bootstrap takes no {_flags(posterior_only)}."
                raise BnscoreError(message) from None
        else:
            if method != "auto" and for_bootstrap:
                warn(f"--method {method} has no use for the bootstrap's {_flags(for_bootstrap)}.")
            return posterior
    if posterior_only:
        raise BnscoreError(
            f"These options call for the bootstrap, which takes no {_flags(posterior_only)}. For "
            "the posterior, give --method mcmc, and a score such as bic or bdeu."
        )
    return bootstrap_edges(data, **for_bootstrap, **shared)


def _posterior_method(
    method: EdgeMethod | Literal["bootstrap"],
    shared: Mapping[str, Any],
    for_bootstrap: Mapping[str, Any],
) -> EdgeMethod | None:
    """The method of `edge_posterior` to try first, or None to go straight to the bootstrap."""
    asks_for_bootstrap = "resamples" in for_bootstrap or shared["scheduler"] is not None
    if method == "exact" and asks_for_bootstrap:
        raise BnscoreError("--resamples and --scheduler are not for --method exact.")
    if method != "auto":
        return None if method == "bootstrap" else method
    if asks_for_bootstrap or not shared["score"].estimates_evidence:
        return None
    # A search or restarts choose the bootstrap, but only where no exact sum is to be had.
    return "exact" if for_bootstrap else "auto"


def _flags(names: Iterable[str]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)
