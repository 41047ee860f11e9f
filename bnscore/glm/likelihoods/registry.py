"""The likelihoods that a file may name."""

from __future__ import annotations

from bnscore.data.variable import Kind, Variable
from bnscore.glm.likelihoods.hazard import ProportionalHazards
from bnscore.glm.likelihoods.likelihood import Likelihood
from bnscore.glm.likelihoods.negative_binomial import NegativeBinomial
from bnscore.glm.likelihoods.normal import Normal
from bnscore.glm.likelihoods.ordinal import Ordinal
from bnscore.glm.likelihoods.sinh_arcsinh import SinhArcsinh
from bnscore.glm.likelihoods.softmax import Softmax

LIKELIHOODS: list[type[Likelihood]] = [
    Normal,
    Softmax,
    Ordinal,
    NegativeBinomial,
    SinhArcsinh,
    ProportionalHazards,
]


def usual_likelihood(variable: Variable) -> type[Likelihood]:
    """The first that serves its kind. A single state has no order."""
    kind = Kind.LABEL if len(variable.states) == 1 else variable.kind
    return next(likelihood for likelihood in LIKELIHOODS if kind in likelihood.kinds)


def likelihood_named(name: str) -> type[Likelihood]:
    return {likelihood.name: likelihood for likelihood in LIKELIHOODS}[name]
