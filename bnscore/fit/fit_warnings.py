"""Warnings about a graph whose score means less than it seems to."""

from __future__ import annotations

import numpy as np

from bnscore.core.errors import notify, warn
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.fit.graph_fit import GraphFit
from bnscore.inference.network import Network
from bnscore.nodes.criterion import Method
from bnscore.scores.base import Prior, Score
from bnscore.scores.laplace import Laplace

# An error of 1 nat can turn a mere mention into positive evidence; one of 3, into strong evidence.
SMALL_ERROR = 1.0
LARGE_ERROR = 3.0

MAX_CHECKED = 20_000  # rows
MIN_SEPARATED = 3  # rows of one state

COSTLY_PRIOR = 30.0  # the nats that a weaker BGe must gain, to be worth a warning
MIN_STRENGTH = 2e-8  # the weakest BGe that is tried


def warn_of_approximation(fit: GraphFit, score: Score) -> None:
    """A search seeks out the families that an approximation overrates.

    BIC claims no prior to be measured by; a result's verdict says how far it is from one.
    """
    warn_of_strength(fit, score)
    if not isinstance(score, Laplace) or fit.data.has_gaps:
        return
    laplace = fit.tuned(score)
    approximate = np.array(fit.score_parts(laplace).families)
    has_no_exact = [not form.has_exact_evidence(laplace.criterion.prior) for form in fit.forms]
    exact = np.where(has_no_exact, approximate, fit.score_parts(laplace.prior).families)
    errors = np.abs(approximate - exact)
    is_impossible = approximate.sum() > max(0, exact.sum() + SMALL_ERROR)
    if errors.max() >= LARGE_ERROR or is_impossible:
        exact_name = type(fit.traits(laplace).prior).__name__.lower()
        yardstick = "its exact log evidence"
        if any(has_no_exact):
            exact_name = "evidence"
            yardstick = "its log evidence, taken exactly wherever that has a closed form,"
        warn(
            f"{score.name} scores this graph {approximate.sum():+,.2f}, but {yardstick} "
            f"is {exact.sum():+,.2f}; on {fit.data.names[errors.argmax()]!r} alone it errs by "
            f"{errors.max():,.2f}. The prior is too strong, or the counts too small, for the "
            "approximation. Use the exact evidence, which costs no more: "
            f"{option('score', exact_name)}."
        )


def warn_of_strength(fit: GraphFit, score: Score) -> None:
    """Weaken BGe's prior tenfold while that gains, and warn if the gain is large."""
    has_measurements = any(variable.kind is Kind.MEASUREMENT for variable in fit.data.variables)
    if not has_measurements or fit.data.has_gaps or not isinstance(score, Prior | Laplace):
        return
    prior = fit.tuned(score).criterion.prior
    families = [family for family in fit.families if family.variable.kind is Kind.MEASUREMENT]

    def evidence(strength: float) -> np.ndarray:
        weakened = prior._replace(strength=strength)
        return np.array([family.log_fit(Method.EXACT, weakened) for family in families])

    assert prior.strength is not None, "a score of measurements has a strength"
    strength = prior.strength
    given = best = evidence(strength)
    while strength > MIN_STRENGTH:
        weaker = evidence(strength / 10)
        if weaker.sum() <= best.sum():
            break
        strength /= 10
        best = weaker
    gains = best - given
    if gains.sum() >= COSTLY_PRIOR:
        remedy = f"BGe(strength={strength:g}) (--strength {strength:g})"
        if not all(form.has_exact_evidence(prior) for form in fit.model.children_by_form(fit.data)):
            remedy = (
                f"score=Laplace(BGe(strength={strength:g}), at='map') "
                f"(--score laplace-map --strength {strength:g})"
            )
        warn(
            f"{families[gains.argmax()].child!r} is predicted almost exactly by its parents, which "
            f"BGe's prior does not expect. {remedy} would raise the evidence by {gains.sum():,.0f} "
            "nats."
        )


def notify_of_separation(network: Network, data: Encoded) -> None:
    """Where a regression tells one state from all others, its likelihood has no peak."""
    separated = []
    for name, node in network.distributions.items():
        if not node.variable.is_discrete or all(v.is_discrete for v in node.parent_variables):
            continue
        family = (node.variable, *node.parent_variables)
        is_shown = np.all([v.is_observed(data.column(v.name)) for v in family], axis=0)
        rows = np.flatnonzero(is_shown)[:MAX_CHECKED]
        cells = {v.name: v.to_user_units(data.column(v.name)[rows]) for v in family}
        for state in np.unique(cells[name]):
            logs = node.log_density(np.full(len(rows), state), cells)
            own, others = logs[cells[name] == state], logs[cells[name] != state]
            if len(own) >= MIN_SEPARATED and len(others) and own.min() > others.max():
                separated.append(name)
                break
    if separated:
        notify(
            f"The parents of {listing(separated)} predict a state perfectly. If that is by "
            "definition, leave one out; if not, only the prior keeps the odds ratios finite."
        )
