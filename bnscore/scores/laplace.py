"""The Laplace approximation to the evidence."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bnscore.core.arguments import check_choice
from bnscore.nodes.criterion import Criterion, Method
from bnscore.scores.base import CriterionScore, Prior
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.registry import as_prior


@dataclass(frozen=True)
class Laplace(CriterionScore):
    """Laplace's approximation to the log marginal likelihood (evidence).

    It is l(θ*) − ½ ln|A| + ln p(θ*) + (d/2) ln 2π, for the log-likelihood l and d parameters.

    A is the negative Hessian of l at the MLE θ*, in a table's probabilities or a regression's
    weights and variance. A cell with a count of zero has no curvature, and is integrated exactly.

    Args:
        prior: `BDeu(ess)`, `BGe()`, `K2()` or `Jeffreys()`. With BDeu, continuous variables use
            BGe's prior. K2 and Jeffreys are for discrete tables only.
        at: expand at the `"mle"`, or at the posterior's mode, `"map"`, which a strong prior needs.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(Laplace()(family), 2)
    -1259.42
    """

    prior: Prior = field(default_factory=BDeu)
    at: Literal["mle", "map"] = "mle"

    estimates_evidence = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", as_prior(self.prior))
        check_choice("at", self.at, ("mle", "map"))
        # Equivalent graphs tie if they do under the prior, unless a subclass has changed the score.
        if self.keeps_its_criterion():
            object.__setattr__(self, "is_equivalent", self.prior.is_equivalent)

    @cached_property
    def name(self) -> str:
        stem = "laplace" if self.at == "mle" else "laplace-map"
        return stem if self.prior == BDeu() else f"{stem}({self.prior.name})"

    @property
    def criterion(self) -> Criterion:
        method = Method.LAPLACE_MLE if self.at == "mle" else Method.LAPLACE_MAP
        return Criterion(method, self.prior.with_measurements().hyperparameters)


NAMED = (Laplace(), Laplace(at="map"))
