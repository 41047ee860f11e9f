"""`GaussianFamily`: the moments of a measurement and its parents, and the regressions on them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import counted, listing, option
from bnscore.data.joint_states import row_numbers
from bnscore.data.moments import Moments
from bnscore.data.variable import Variable
from bnscore.glm.cross_products import LeastSquares
from bnscore.nodes.criterion import Hyperparameters, Method
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.gaussian import gaussian_scores
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.gaussian.gaussian_scores import least_squares, strength_of
from bnscore.nodes.gaussian.line_posterior import LinePosterior


@dataclass(frozen=True, eq=False, repr=False)
class GaussianFamily(FamilyFit):
    """The continuous parents are its *inputs*, and the discrete ones its *factors*.

    Each joint state of the factors has a regression of its own. A *group* is a state that occurs.
    """

    moments: Moments  # of the inputs and then the child, in standard units
    factor_codes: np.ndarray  # [factor, group]
    centres: np.ndarray  # of the inputs and then the child
    scales: np.ndarray
    is_shrunk: bool = False  # whether its network takes the posterior's means

    @cached_property
    def factors(self) -> tuple[Variable, ...]:
        return tuple(parent for parent in self.parent_variables if parent.is_discrete)

    @cached_property
    def inputs(self) -> tuple[Variable, ...]:
        return tuple(parent for parent in self.parent_variables if not parent.is_discrete)

    @property
    def q(self) -> int:
        """The number of the factors' joint states, those that never occur included."""
        return math.prod(len(factor.states) for factor in self.factors)

    def _no_counts(self) -> NoReturn:
        raise BnscoreError(f"{self.child!r} is continuous, so it has no table of counts.")

    # A user's score that was written for a `Family` is told why it fails here.
    r = counts = parent_states = property(_no_counts)

    @property
    def n_parameters(self) -> int:
        """An intercept, the slopes and a variance, for each state of the factors."""
        return self.q * (len(self.inputs) + 2)

    @property
    def n_cells(self) -> int:
        return self.q

    @property
    def n_empty_cells(self) -> int:
        return self.q - len(self.moments.counts)

    @cached_property
    def log_likelihood(self) -> float:
        """∞ where it has no maximum."""
        return math.inf if self.fault else self.log_fit(Method.LIKELIHOOD, Hyperparameters())

    def log_fit(self, method: Method, prior: Hyperparameters) -> float:
        """In the user's units, which adds −m ln(scale) to the fit in standard units."""
        if method is Method.INTEGRATED:
            return self._integrated_evidence()
        scores = gaussian_scores.group_scores(method, self.moments, strength_of(prior))
        return float(scores.sum()) - self.n_samples * math.log(self.scales[-1])

    def _integrated_evidence(self) -> float:
        """The noise's prior is improper. It enters every graph once for each measurement, and so
        cancels. Under a factor, it would enter once for each state."""
        if self.factors:
            factors = listing(factor.name for factor in self.factors)
            raise BnscoreError(
                f"The score regression takes no discrete parent of a continuous variable, as "
                f"{factors} of {self.child!r} would be. Use the score 'bge', or "
                f"rule out such edges with {option('forbidden')}."
            )
        if self.n_samples <= 1:
            return 0.0
        evidence = gaussian_scores.integrated_evidence(self.moments.scatter[0], self.n_samples)
        return evidence - (self.n_samples - 1) * math.log(self.scales[-1])

    def laplace_terms(self, prior: Hyperparameters) -> dict[str, float]:
        terms = gaussian_scores.laplace_terms(self.moments, strength_of(prior))
        totals = {name: float(values.sum()) for name, values in terms.items()}
        return totals | {"log_likelihood": self.log_likelihood, "boundary": 0.0}

    @cached_property
    def fault(self) -> str:
        is_full_rank = least_squares(self.moments).is_full_rank
        if is_full_rank.all():
            return ""
        group = int(is_full_rank.argmin())
        codes = zip(self.factors, self.factor_codes[:, group], strict=True)
        states = " and ".join(f"{factor.name} = {factor.states[code]!r}" for factor, code in codes)
        there = f"Where {states}, there" if states else "There"
        count = self.moments.counts[group]
        if count <= len(self.inputs) + 1:
            rows = counted(round(count) if count % 1 == 0 else count, "row")
            return f"{there} are too few rows for the regression of {self.child!r}: {rows}."
        if not self.inputs:
            return f"{there} is no variation in {self.child!r}."
        members = listing([*(parent.name for parent in self.inputs), self.child], 12)
        return f"{there} is an exact linear relation among {members}."

    def distribution(self, prior: Hyperparameters) -> ConditionalGaussian:
        """Least squares, with the unbiased variance. Unless `is_shrunk`, the prior steps in only
        where that fails."""
        if self.fault:
            warn(f"{self.fault} That regression rests on the prior.")
        group_slopes, group_variances = self._estimates(strength_of(prior))
        means = self.moments.means
        sizes = [len(factor.states) for factor in self.factors]
        groups = row_numbers(self.factor_codes, sizes, len(means))

        # In standard units. A state that no row shows gets the child's own mean and spread.
        intercepts = np.zeros(self.q)
        slopes = np.zeros((self.q, len(self.inputs)))
        stds = np.ones(self.q)
        intercepts[groups] = means[:, -1] - (group_slopes * means[:, :-1]).sum(axis=1)
        if self.is_shrunk:
            intercepts[groups] *= self.moments.counts / (self.moments.counts + strength_of(prior))
        slopes[groups] = group_slopes
        stds[groups] = np.sqrt(group_variances)

        scale = self.scales[-1]
        slopes = slopes * scale / self.scales[:-1]
        intercepts = self.centres[-1] + intercepts * scale - slopes @ self.centres[:-1]
        parents = self.factors + self.inputs
        counts = np.zeros(self.q)
        counts[groups] = self.moments.counts
        posterior = LinePosterior(
            n_states=self.q,
            groups=groups,
            moments=self.moments,
            centres=self.centres,
            scales=self.scales,
            strength=float(strength_of(prior)),
            is_shrunk=self.is_shrunk,
        )
        return ConditionalGaussian(
            self.variable, parents, intercepts, slopes, stds * scale, counts, posterior
        )

    def _estimates(self, strength: float) -> tuple[np.ndarray, np.ndarray]:
        """Each group's slopes and variance."""
        counts = self.moments.counts
        p = len(self.inputs)
        plain = least_squares(self.moments)
        shrunk = LeastSquares.solve(gaussian_scores.products_with_prior(self.moments, strength))
        is_plain = plain.is_full_rank & (not self.is_shrunk)
        slopes = np.where(is_plain[:, None], plain.slopes, shrunk.slopes)
        variances = np.where(
            is_plain,
            plain.pivots[:, -1] / (counts - p - 1).clip(1),
            shrunk.pivots[:, -1] / (counts + p + 1),
        )
        return slopes, variances
