"""`FamilyFit`: one child and its parents on some rows, under one form."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from bnscore.nodes.criterion import Criterion, Hyperparameters, Method

if TYPE_CHECKING:
    from bnscore.data.variable import Variable
    from bnscore.nodes.distribution import Distribution


@dataclass(frozen=True, eq=False, repr=False)
class FamilyFit(ABC):
    """A subclass adds the family's sufficient statistics. It is what a score is called with."""

    variable: Variable
    parent_variables: tuple[Variable, ...]
    n_samples: float

    @property
    def child(self) -> str:
        return self.variable.name

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(parent.name for parent in self.parent_variables)

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free parameters."""

    @abstractmethod
    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        """The fit by any method that the form supports, or −∞ if a `fault` leaves it no value."""

    @abstractmethod
    def distribution(self, prior: Hyperparameters) -> Distribution:
        """The fitted distribution of the child given its parents."""

    def starting_from(self, earlier: Distribution) -> Self:
        """The same family. Where a fit must climb, it starts from that one, of similar rows."""
        return self

    def score(self, criterion: Criterion) -> float:
        if not self.n_samples:  # every row sets the child by hand
            return 0.0
        fit = self.log_fit(criterion.method, criterion.prior)
        return fit - criterion.penalty(float(self.n_parameters), self.n_samples)

    @cached_property
    def log_likelihood(self) -> float:
        return self.log_fit(Method.LIKELIHOOD, Hyperparameters())

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        """The terms that add up to `Method.LAPLACE_MLE`, for a form that supports it.

        They are `log_likelihood`, `log_prior`, `curvature`, `constant` and `boundary`.
        """
        raise NotImplementedError

    @property
    def fault(self) -> str:
        """A sentence on why the likelihood has no maximum, if it has none."""
        return ""

    @property
    def n_cells(self) -> int:
        """Into how many cells the form splits the rows."""
        return 1

    @property
    def n_empty_cells(self) -> int:
        return 0

    def __repr__(self) -> str:
        fields = f"child={self.child!r}, parents={self.parents}, n_samples={self.n_samples}"
        return f"{type(self).__name__}({fields})"
