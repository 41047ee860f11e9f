"""The scores that a user can name, build, or write."""

from __future__ import annotations

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bnscore.data.family import Family
from bnscore.errors import BnscoreError, check_choice, check_positive, listing, shorten
from bnscore.local.formula import DIRICHLET, LAPLACE_MAP, LAPLACE_MLE, LIKELIHOOD, Formula

ESS_RANGE = (1e-12, 1e9)  # outside it, rounding swamps the differences between graphs


class Traits(NamedTuple):
    """What a result needs to know of its score. Unlike a user's function, it always pickles."""

    name: str
    kind: str  # results of one kind can be compared
    estimates_evidence: bool = True
    is_equivalent: bool = True  # Markov-equivalent graphs are known to score the same
    prior: Prior | None = None


class Score(ABC):
    """A function of one family. A graph's score is the sum over its families."""

    @property
    @abstractmethod
    def _traits(self) -> Traits: ...

    @abstractmethod
    def __call__(self, family: Family) -> float: ...

    def _ceiling(self, n_parameters: np.ndarray, n_samples: int) -> np.ndarray:
        """What no family with at least so many parameters can score above."""
        return np.full(np.shape(n_parameters), np.inf)


class BuiltInScore(Score):
    """A score that `Formula` expresses, and so one that the compiled counting serves."""

    @abstractmethod
    def _formula(self, n_samples: int) -> Formula: ...

    def __call__(self, family: Family) -> float:
        return self._formula(family.n_samples).score(family)


class _PenalisedLikelihood(BuiltInScore):
    def _ceiling(self, n_parameters: np.ndarray, n_samples: int) -> np.ndarray:
        return -self._formula(n_samples).penalty * n_parameters  # the likelihood is at most 1


@dataclass(frozen=True)
class BIC(_PenalisedLikelihood):
    """Σ m_ijk ln(m_ijk / m_ij) − (d/2) ln m, with d = q (r − 1) parameters.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(BIC()(family), 2)
    -1258.66
    """

    _traits = Traits("bic", "BIC")

    def _formula(self, n_samples: int) -> Formula:
        return Formula(LIKELIHOOD, penalty=0.5 * math.log(n_samples))


@dataclass(frozen=True)
class AIC(_PenalisedLikelihood):
    """Σ m_ijk ln(m_ijk / m_ij) − d. It ranks graphs, but does not estimate their evidence.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(AIC()(family), 2)
    -1253.14
    """

    _traits = Traits("aic", "AIC", estimates_evidence=False)

    def _formula(self, n_samples: int) -> Formula:
        return Formula(LIKELIHOOD, penalty=1.0)


class Prior(BuiltInScore):
    """A Dirichlet prior of a per cell. As a score, it is the exact evidence under that prior:

    Σ_ijk [lnΓ(m_ijk + a) − lnΓ(a)] − Σ_ij [lnΓ(m_ij + r a) − lnΓ(r a)]
    """

    def _exact_traits(self, name: str, is_equivalent: bool) -> Traits:
        return Traits(name, "exact evidence", is_equivalent=is_equivalent, prior=self)


@dataclass(frozen=True)
class BDeu(Prior):
    """The exact evidence with a = ess / (q r): `ess` imagined rows, spread over each table.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(BDeu(ess=10)(family), 2)
    -1256.57
    """

    ess: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "ess", check_positive("ess", self.ess))
        if not ESS_RANGE[0] <= self.ess <= ESS_RANGE[1]:
            raise BnscoreError(f"ess must be from {ESS_RANGE[0]:g} to {ESS_RANGE[1]:g}.")

    @property
    def _traits(self) -> Traits:
        name = "bdeu" if self.ess == 1 else f"bdeu(ess={self.ess:g})"
        return self._exact_traits(name, is_equivalent=True)

    def _formula(self, n_samples: int) -> Formula:
        return Formula(DIRICHLET, ess=self.ess)


@dataclass(frozen=True)
class K2(Prior):
    """The exact evidence with a = 1. Equivalent graphs may score differently.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(K2()(family), 2)
    -1257.54
    """

    @property
    def _traits(self) -> Traits:
        return self._exact_traits("k2", is_equivalent=False)

    def _formula(self, n_samples: int) -> Formula:
        return Formula(DIRICHLET, pseudocount=1.0)


@dataclass(frozen=True)
class Jeffreys(Prior):
    """The exact evidence with a = ½. Equivalent graphs may score differently.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(Jeffreys()(family), 2)
    -1258.41
    """

    @property
    def _traits(self) -> Traits:
        return self._exact_traits("jeffreys", is_equivalent=False)

    def _formula(self, n_samples: int) -> Formula:
        return Formula(DIRICHLET, pseudocount=0.5)


@dataclass(frozen=True)
class Laplace(BuiltInScore):
    """l(θ*) − ½ ln|A| + ln p(θ*) + (d/2) ln 2π, with empty cells integrated exactly.

    Args:
        prior: `BDeu(ess)`, `K2()` or `Jeffreys()`.
        at: expand at the `"mle"`, or at the posterior's mode, `"map"`, which a strong prior needs.

    >>> family = bn.Dataset(bn.load_dataset("coronary")).family("Pressure", ["Smoking"])
    >>> round(Laplace()(family), 2)
    -1259.42
    """

    prior: Prior = field(default_factory=BDeu)
    at: str = "mle"

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", as_prior(self.prior))
        check_choice("at", self.at, ("mle", "map"))

    @property
    def _traits(self) -> Traits:
        exact = self.prior._traits
        name = "laplace" if self.at == "mle" else "laplace-map"
        name += "" if self.prior == BDeu() else f"({exact.name})"
        return exact._replace(name=name, kind="Laplace approximation")

    def _formula(self, n_samples: int) -> Formula:
        form = LAPLACE_MLE if self.at == "mle" else LAPLACE_MAP
        return self.prior._formula(n_samples)._replace(form=form)


@dataclass(frozen=True)
class UserScore(Score):
    """A user's function, with its answers checked. −∞ rules a family out."""

    function: Callable[[Family], float]

    @property
    def _traits(self) -> Traits:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return Traits(name, f"the function {name}", estimates_evidence=False, is_equivalent=False)

    def __call__(self, family: Family) -> float:
        value = self.function(family)
        if not isinstance(value, numbers.Real) or not value < math.inf:
            raise BnscoreError(
                f"{self._traits.name} returned {shorten(value)} for {family.child!r} given "
                f"[{listing(family.parents)}]. It must return a number, or -inf to rule that out."
            )
        return float(value)


ScoreLike = str | Score | Callable[[Family], float]

PRIORS: dict[str, Prior] = {"bdeu": BDeu(), "k2": K2(), "jeffreys": Jeffreys()}


def as_prior(prior: Any) -> Prior:
    if isinstance(prior, Prior):
        return prior
    if isinstance(prior, str) and prior.lower() in PRIORS:
        return PRIORS[prior.lower()]
    raise BnscoreError(f"prior must be BDeu(ess), K2() or Jeffreys(), not {shorten(prior)}.")


SCORES: dict[str, Score] = {
    "bic": BIC(),
    "aic": AIC(),
    "laplace": Laplace(),
    "laplace-map": Laplace(at="map"),
    **PRIORS,
}


def as_score(score: Any) -> Score:
    if isinstance(score, Score):
        return score
    if isinstance(score, type) and issubclass(score, Score):
        return score()
    if callable(score):
        return UserScore(score)
    return SCORES[check_choice("score", score.lower() if isinstance(score, str) else score, SCORES)]
