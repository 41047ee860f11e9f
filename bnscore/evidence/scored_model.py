"""`Evidence`: what every scored model, network or regression, offers to a comparison."""

from __future__ import annotations

from abc import abstractmethod
from typing import NamedTuple

from bnscore.core.display import Displayed
from bnscore.evidence.score_kinds import BEST_EVIDENCE, EXACT_EVIDENCE


class Comparability(NamedTuple):
    """What decides whether two models compare: the same kind, and a fingerprint in common."""

    data: frozenset[str]  # fingerprints of the data
    kind: str  # the kind of evidence, in words
    gives_probabilities: bool = True

    def has_kind_of(self, other: Comparability) -> bool:
        """The score "evidence" is the exact evidence wherever that exists, so those two mix."""
        return self.kind == other.kind or {self.kind, other.kind} == {EXACT_EVIDENCE, BEST_EVIDENCE}


class Evidence(Displayed):
    """A model with its log evidence, the log marginal likelihood ln p(D|M), or an estimate."""

    @property
    @abstractmethod
    def log_evidence(self) -> float:
        """ln p(D|M), as `method` gives it."""

    @property
    @abstractmethod
    def log_likelihood(self) -> float:
        """ln p(D|ŵ, M), at the fitted parameters ŵ."""

    @property
    def log_occam_factor(self) -> float:
        """The penalty for the model's complexity: the log evidence less the log-likelihood."""
        return self.log_evidence - self.log_likelihood

    @property
    @abstractmethod
    def method(self) -> str:
        """The name of the score, or of the kind of regression."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free parameters."""

    @property
    @abstractmethod
    def n_samples(self) -> float:
        """The number of rows that the model explains."""

    @property
    @abstractmethod
    def comparability(self) -> Comparability: ...

    @property
    def hypothesis(self) -> object:
        """A key that is equal for two models that no data can tell apart."""
        return id(self)
