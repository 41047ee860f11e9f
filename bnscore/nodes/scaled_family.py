"""`ScaledFamily`: a family that was fitted on the scales that the evidence chose.

For a scale h with k fitted constants, the evidence of y is that of h(y), plus Σ ln h′(y), less
(k/2) ln m, plus the log of the scale's prior odds. So scores on different scales compare.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from bnscore.core.scales import OWN_UNITS
from bnscore.data.encoded import Encoded
from bnscore.data.shapes import log_prior_of
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.distribution import Distribution
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.scaled_node import in_own_units


@dataclass(frozen=True, eq=False, repr=False)
class ScaledFamily(FamilyFit):
    scaled: FamilyFit  # its variables say what their scales are
    log_slope_sum: float

    @classmethod
    def of(cls, scaled: FamilyFit, data: Encoded) -> FamilyFit:
        scale = scaled.variable.scale
        if all(v.scale == OWN_UNITS for v in (scaled.variable, *scaled.parent_variables)):
            return scaled
        return cls(
            data.variable(scaled.child),
            tuple(map(data.variable, scaled.parents)),
            scaled.n_samples,
            scaled,
            data.log_slope_sum(scaled.child, scale),
        )

    @property
    def n_parameters(self) -> int:
        return self.scaled.n_parameters + self.scaled.variable.scale.n_constants

    @property
    def _log_prior(self) -> float:
        return log_prior_of(self.scaled.variable.scale, self.n_samples)

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        fit = self.scaled.log_fit(method, prior) + self.log_slope_sum
        return fit if method is Method.LIKELIHOOD else fit + self._log_prior

    @cached_property
    def log_likelihood(self) -> float:
        return self.scaled.log_likelihood + self.log_slope_sum

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        terms = self.scaled.laplace_terms(prior)
        log_prior = terms["log_prior"] + self._log_prior
        return terms | {"log_likelihood": self.log_likelihood, "log_prior": log_prior}

    def distribution(self, prior: Hyperparameters) -> Distribution:
        return in_own_units(self.scaled.distribution(prior))

    @property
    def fault(self) -> str:
        return self.scaled.fault

    @property
    def n_cells(self) -> int:
        return self.scaled.n_cells

    @property
    def n_empty_cells(self) -> int:
        return self.scaled.n_empty_cells


def as_fitted(family: FamilyFit) -> FamilyFit:
    return family.scaled if isinstance(family, ScaledFamily) else family
