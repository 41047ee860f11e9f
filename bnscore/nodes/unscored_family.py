"""`UnscoredFamily`: an earlier step of a series, which the model takes as given."""

from __future__ import annotations

from dataclasses import dataclass

from bnscore.nodes.criterion import Criterion, Hyperparameters, Method
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.family_fit import FamilyFit


@dataclass(frozen=True, eq=False, repr=False)
class UnscoredFamily(FamilyFit):
    """It keeps its margin, from which its gaps and a sampled series' first steps are drawn."""

    margin: FamilyFit

    @classmethod
    def of(cls, margin: FamilyFit) -> UnscoredFamily:
        return cls(margin.variable, (), margin.n_samples, margin)

    @property
    def n_parameters(self) -> int:
        return 0

    @property
    def n_cells(self) -> int:
        return 0

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        return 0.0

    def score(self, criterion: Criterion) -> float:
        return 0.0

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        return dict.fromkeys(self.margin.laplace_terms(prior), 0.0)

    def distribution(self, prior: Hyperparameters) -> Distribution:
        return self.margin.distribution(prior)
