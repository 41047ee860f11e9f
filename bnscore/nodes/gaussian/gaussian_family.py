"""The local model of a continuous node: a regression for each state of its discrete parents."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnscore.core.errors import warn
from bnscore.core.phrases import counted, listing
from bnscore.data.joint_states import row_numbers
from bnscore.data.moments import MeasuredFamily
from bnscore.nodes.criterion import LIKELIHOOD, CellPrior, Formula
from bnscore.nodes.gaussian import gaussian_scores
from bnscore.nodes.gaussian.conditional_gaussian import ConditionalGaussian
from bnscore.nodes.gaussian.gaussian_scores import Solved, least_squares, with_prior


@dataclass(frozen=True, eq=False)
class LinearGaussian:
    family: MeasuredFamily

    @property
    def n_parameters(self) -> int:
        return self.family.q * (len(self.family.inputs) + 2)

    @property
    def n_cells(self) -> int:
        return self.family.q

    @property
    def n_empty_cells(self) -> int:
        return self.family.q - len(self.family.moments.counts)

    @cached_property
    def log_likelihood(self) -> float:
        """∞ where it has no maximum."""
        found = self.fit(Formula(LIKELIHOOD))
        return math.inf if found == -math.inf else found

    def fit(self, formula: Formula) -> float:
        """As `Multinomial.fit`, but −∞ where there is a `fault` that the form cannot bear."""
        scores = gaussian_scores.group_scores(
            formula.form, self.family.moments, formula.prior.strength
        )
        return float(scores.sum()) + self._of_units

    @property
    def _of_units(self) -> float:
        return -self.family.n_samples * math.log(self.family.scales[-1])

    def laplace_terms(self, prior: CellPrior) -> dict[str, float]:
        terms = gaussian_scores.laplace_terms(self.family.moments, prior.strength)
        totals = {name: float(values.sum()) for name, values in terms.items()}
        return totals | {"log_likelihood": self.log_likelihood, "boundary": 0.0}

    @cached_property
    def fault(self) -> str:
        """Why least squares fails, if it does."""
        family, is_sound = self.family, least_squares(self.family.moments).is_sound
        if is_sound.all():
            return ""
        group = int(is_sound.argmin())
        states = zip(family.factors, family.labels, family.factor_codes[:, group], strict=True)
        where = " and ".join(f"{name} = {labels[code]!r}" for name, labels, code in states)
        where = f"Where {where}, there" if where else "There"
        if (count := family.moments.counts[group]) <= len(family.inputs) + 1:
            rows = counted(round(count) if count % 1 == 0 else count, "row")
            return f"{where} are too few rows for the regression of {family.child!r}: {rows}."
        if not family.inputs:
            return f"{where} is no variation in {family.child!r}."
        members = listing([*family.inputs, family.child], 12)
        return f"{where} is an exact linear relation among {members}."

    def distribution(self, prior: CellPrior) -> ConditionalGaussian:
        """Least squares, with the unbiased variance. The prior steps in only where that fails."""
        family, (counts, means, _) = self.family, self.family.moments
        if self.fault:
            warn(f"{self.fault} That regression rests on the prior.")
        p, own = len(family.inputs), least_squares(family.moments)
        pulled = Solved.of(with_prior(family.moments, prior.strength))
        slopes = np.where(own.is_sound[:, None], own.weights, pulled.weights)
        variances = np.where(
            own.is_sound,
            own.pivots[:, -1] / (counts - p - 1).clip(1),
            pulled.pivots[:, -1] / (counts + p + 1),
        )
        # A state that no row shows gets the child's own mean and spread.
        sizes, table = tuple(map(len, family.labels)), np.zeros((family.q, p + 2))
        table[:, -1] = 1
        intercepts = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
        seen = row_numbers(family.factor_codes, sizes, len(counts))
        table[seen] = np.column_stack([intercepts, slopes, np.sqrt(variances)])
        table *= family.scales[-1]
        slopes = table[:, 1:-1] / family.scales[:-1]
        intercepts = family.centres[-1] + table[:, 0] - slopes @ family.centres[:-1]
        return ConditionalGaussian(
            family.factors, sizes, family.inputs, intercepts, slopes, table[:, -1]
        )
