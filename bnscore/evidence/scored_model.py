"""`Evidence`: what every scored model, network or regression, offers to a comparison."""

from __future__ import annotations

from abc import abstractmethod
from typing import NamedTuple

from bnscore.core.display import Displayed


class Footing(NamedTuple):
    """Models compare when they are of one kind, and share a fingerprint of their data."""

    data: frozenset[str]
    kind: str  # of evidence, in words
    gives_probabilities: bool = True


class Evidence(Displayed):
    """A model with its log evidence ln p(D|M), or an estimate of that."""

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
        """What the model pays for its freedom: the log evidence less the log-likelihood."""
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
    def footing(self) -> Footing: ...

    @property
    def hypothesis(self) -> object:
        """Equal for two models that are one hypothesis."""
        return id(self)
