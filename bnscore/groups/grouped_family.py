"""`GroupedFamily`: a child's regression on its parents and the group, with any of their slopes free
to differ between the groups.

A slope differs if the evidence is higher with its parent's interaction with the group.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import scipy

from bnscore.core.provenance import recording_provenance
from bnscore.data.encoded import Encoded
from bnscore.data.variable import Kind
from bnscore.diagnostics.residuals import quantile_residuals
from bnscore.fit.missing.available_cases import AvailableFamily
from bnscore.glm.terms.interaction import Interaction
from bnscore.nodes.family_fit import FamilyFit
from bnscore.nodes.glm.design import Block
from bnscore.nodes.glm.generalised_family import MAX_WEIGHTS
from bnscore.nodes.glm.regression_family import RegressionFamily
from bnscore.nodes.glm.regression_form import ChangeRegression, RegressionForm
from bnscore.nodes.glm.regression_node import RegressionNode
from bnscore.nodes.glm.two_parts import TwoPartFamily
from bnscore.nodes.model import Model
from bnscore.nodes.scaled_family import as_fitted
from bnscore.nodes.scaled_node import in_own_units
from bnscore.scores.evidence import BestEvidence

POOLED_ROWS = 10  # that each group's variance borrows from that of all
UNEQUAL = 1.2  # a ratio of variances
_EVIDENCE = BestEvidence()

Slopes = frozenset[str]  # the parents whose slopes differ


class GroupedFamily:
    """On the rows that show all its members."""

    def __init__(self, data: Encoded, model: Model, child: int, parents: Sequence[int], by: int):
        self.child, self.by = data.names[child], data.names[by]
        self.parents = [data.names[parent] for parent in parents if parent != by]
        family = AvailableFamily.of(data, child, sorted({*parents, by}))
        self._rows = family.rows
        self._evidences: dict[Slopes, float] = {}
        self._regressions: list[RegressionFamily] = []
        if not self._rows.n_rows:
            return
        fits = {
            form: form.best_fit(*family, _EVIDENCE)
            for form in model.forms_serving(*family)
            if isinstance(form, RegressionForm) and not isinstance(form, ChangeRegression)
            if form.is_worth_fitting(*family)
        }
        form = max(fits, key=lambda form: _EVIDENCE(fits[form]))
        self._regressions = _regressions_of(fits[form])
        if (evened := self._with_even_noise()) is not None:
            refitted = form.chosen_for(fits[form]).fit(*family._replace(rows=evened))
            self._regressions = _regressions_of(refitted)

    def _with_even_noise(self) -> Encoded | None:
        """The rows, weighted by their group's precision. Or a noisy group would seem to differ."""
        rows = self._rows
        if not rows.variable(self.child).has_density:
            return None
        (regression,) = self._with(frozenset(self.parents))
        with recording_provenance(quietly=True):
            node = in_own_units(regression.distribution(_EVIDENCE.hyperparameters))
        residuals = quantile_residuals(node, rows, np.random.default_rng(0))
        groups, weights = rows.column(self.by), rows.row_weights * ~np.isnan(residuals)
        squares = np.bincount(groups, weights * np.nan_to_num(residuals) ** 2)
        sizes = np.bincount(groups, weights)
        if not squares.sum():
            return None
        variances = (squares + POOLED_ROWS * squares.sum() / sizes.sum()) / (sizes + POOLED_ROWS)
        if variances.max() < UNEQUAL * variances.min():
            return None
        evened = rows.row_weights / variances[groups]
        return rows.reweighted(evened * rows.n_samples / evened.sum())

    def _with(self, slopes: Slopes, without: str = "") -> list[RegressionFamily]:
        """`without` names a parent whose terms are left out. Of the group, that is its level."""

        def blocks(regression: RegressionFamily) -> Iterable[Block]:
            own = {block.choice.parents: block.choice for block in regression.blocks}
            for block in regression.blocks:
                names = block.choice.parents
                if without not in names and (self.by not in names or len(names) == 1):
                    yield block
            for parent in sorted(slopes):
                block = regression.design.block(Interaction.of(own[parent,], own[self.by,]))
                if len(block.levels) * len(regression.variable.states) <= MAX_WEIGHTS:
                    yield block

        return [one.with_blocks(tuple(blocks(one))) for one in self._regressions]

    def evidence(self, slopes: Slopes) -> float:
        if slopes not in self._evidences:
            self._evidences[slopes] = math.fsum(map(_EVIDENCE, self._with(slopes)))
        return self._evidences[slopes]

    def likeliest(self, price: float) -> Slopes:
        """By hill-climbing, where each slope that differs costs the `price`."""
        best: Slopes = frozenset()
        while True:
            near = [best, *(best ^ {parent} for parent in self.parents)]
            step = max(near, key=lambda slopes: self.evidence(slopes) - price * len(slopes))
            if step == best:
                return best
            best = step

    def probabilities(self, price: float) -> list[float]:
        """That each parent's slope differs, among all the sets that climbs have met. So parents
        that go together share the credit."""
        self.likeliest(price)
        logs = [evidence - price * len(slopes) for slopes, evidence in self._evidences.items()]
        shares = scipy.special.softmax(np.nan_to_num(logs, neginf=-1e300))
        return [float(shares @ [p in slopes for slopes in self._evidences]) for p in self.parents]

    def evidence_of(self, parent: str, slopes: Slopes) -> float:
        """The log Bayes factor of a parent. That of the group is for the groups' levels."""
        without = math.fsum(map(_EVIDENCE, self._with(slopes - {parent}, parent)))
        return float(np.nan_to_num(self.evidence(slopes) - without))

    @cached_property
    def _nodes(self) -> list[RegressionNode]:
        with recording_provenance(quietly=True):
            free = self._with(frozenset(self.parents))
            nodes = [regression.distribution(_EVIDENCE.hyperparameters) for regression in free]
        return cast(list[RegressionNode], nodes)

    def strengths(self, parent: str, groups: Sequence[int]) -> np.ndarray:
        """How far the parent moves the child in each group, over the values of all the rows.

        That is in the child's standard deviations, with a sign if both have an order.
        """
        rows, variable = self._rows, self._rows.variable(parent)
        shares = rows.row_weights / rows.n_samples

        def strength(added: np.ndarray) -> float:
            moves = added - (added @ shares)[:, None]
            size = math.sqrt((moves**2 @ shares).mean()) if len(moves) else 0.0
            has_order = variable.kind is not Kind.LABEL or len(variable.states) == 2
            is_signed = has_order and len(moves) == 1
            return (
                math.copysign(size, moves[0] * shares @ rows.column(parent)) if is_signed else size
            )

        by_node = [[strength(self._added(n, parent, g)) for g in groups] for n in self._nodes]
        return _strongest(by_node, len(groups))

    def levels(self, groups: Sequence[int]) -> np.ndarray:
        """Each group's, against that of all the rows, in the same units."""

        def level(added: np.ndarray) -> float:
            return added[0, 0].item() if len(added) == 1 else math.sqrt((added[:, 0] ** 2).mean())

        by_node = [[level(self._added(n, self.by, g)) for g in groups] for n in self._nodes]
        return _strongest(by_node, len(groups))

    def _added(self, node: RegressionNode, parent: str, group: int) -> np.ndarray:
        """[outcome, row]: what the parent adds to the child, were every row in that group."""
        likelihood = node.likelihood
        cells = self._rows.cells() | {self.by: np.full(self._rows.n_rows, group)}
        weights = node.theta[likelihood.n_others :].reshape(-1, likelihood.width)
        added = np.zeros((likelihood.width, self._rows.n_rows))
        for term, columns in node.terms_and_columns():
            if {variable.name for variable in term.variables} in ({parent}, {parent, self.by}):
                added += weights[columns].T @ term.columns(cells)
        mixings = np.array(list(likelihood.outcomes(node.variable).values()))
        sign = -1 if node.variable.follow_up else 1  # a higher hazard is a shorter time
        return np.asarray(sign * mixings @ added / likelihood.child_std(node.theta))


def _regressions_of(family: FamilyFit) -> list[RegressionFamily]:
    parts = [family.part, family.rest] if isinstance(family, TwoPartFamily) else [family]
    return [cast(RegressionFamily, as_fitted(part)) for part in parts]


def _strongest(by_regression: list[list[float]], n_groups: int) -> np.ndarray:
    """A variable with a heap has two regressions, and one that no row shows has none."""
    rows = by_regression or [[math.nan] * n_groups]
    return np.array(max(rows, key=lambda row: math.hypot(*row)))
