"""`Study`: an effect's rows and plan, from which the mean outcome under any values is drawn."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError, Remedy, warn
from bnscore.core.phrases import listing
from bnscore.data.encoded import Encoded
from bnscore.data.follow_up import kaplan_meier
from bnscore.effects.adjustment import Adjustment, Plan, at_step_of_cause
from bnscore.effects.contrast import Contrast
from bnscore.effects.doubly_robust import DoublyRobust, Means
from bnscore.effects.hazards import Hazards
from bnscore.effects.sample import Sample
from bnscore.nodes.glm.design import TermTypes
from bnscore.nodes.glm.regression_form import NormalRegression
from bnscore.nodes.model import Model

MAX_GROUPS = 20
MIN_UNITS = 2  # in an arm, or nothing tells its spread


class Unanswerable(BnscoreError):
    """The rows cannot tell the effect."""


class Responses(NamedTuple):
    """The first group is all the rows.

    Attributes:
        draws, estimates: [draw, group, value]. An estimate is that of its draw's confounders.
        usual: the estimator of the commonest confounders, unless the effect is ruled out.
        curves: of a time to an event, the draws and estimates of its survival, at each time.
        hazards: then the regression behind those, under the commonest confounders.
    """

    draws: np.ndarray
    estimates: np.ndarray
    usual: DoublyRobust | None
    curves: Means | None = None
    hazards: Hazards | None = None


@dataclass(frozen=True, eq=False)
class Study:
    """`groups` has the rows of each subgroup, by its state of the variable `by`."""

    data: Encoded
    contrast: Contrast
    plan: Plan
    sample: Sample
    terms: TermTypes
    by: str | None
    groups: Mapping[str, np.ndarray]
    seed: int

    @classmethod
    def of(
        cls,
        data: Encoded,
        contrast: Contrast,
        plan: Plan,
        model: Model,
        by: str | None,
        seed: int,
    ) -> Study:
        if by in (contrast.cause.name, contrast.outcome.name) or (
            by and data.variable(by).follow_up
        ):
            raise BnscoreError(f"{by!r} cannot define subgroups for its own effect.")
        column = by and at_step_of_cause(data, contrast, by)
        if column:  # or the subgroups' regressions would not differ
            draws = (
                d._replace(confounders=tuple(sorted({*d.confounders, column}))) for d in plan.draws
            )
            plan = plan._replace(draws=list(draws))
        names = {name for draw in plan.draws for name in draw.confounders}
        sample = Sample.of(data, contrast, names, model, np.random.default_rng(seed))
        form = NormalRegression().under(model.name)
        assert form is not None
        study = cls(data, contrast, plan, sample, form.term_types, by, {}, seed)
        groups = _groups(sample.rows, column) if column else {}
        told = {
            state: rows for state, rows in groups.items() if not study.obstacle(contrast.at, rows)
        }
        if small := [
            state for state in groups if state not in told and not study.obstacle(contrast.at)
        ]:
            warn(
                f"Too few rows tell the effect where {by} is {listing(small)}, so that is left out."
            )
        return replace(study, groups=told)

    @property
    def members(self) -> list[np.ndarray]:
        return [np.ones(self.sample.rows.n_rows, bool), *self.groups.values()]

    def is_informative(self, adjustment: Adjustment) -> np.ndarray:
        """Whether each row shows the outcome, as the cause brings it about."""
        is_natural = self.sample.is_left_alone({self.contrast.outcome.name, *adjustment.mediators})
        return np.asarray(is_natural & ~np.isnan(self.sample.outcomes))

    def obstacle(self, values: np.ndarray, is_member: np.ndarray | bool = True) -> str:
        """Why those rows cannot tell the means at those values, if they cannot."""
        contrast, sample, units = self.contrast, self.sample, self.sample.units
        mediators = {name for draw in self.plan.draws for name in draw.mediators}
        column = sample.rows.column(sample.cause)
        is_shown = self.is_informative(Adjustment(mediators=tuple(mediators)))
        is_shown &= contrast.cause.is_observed(column) & is_member
        cause, outcome = contrast.cause.name, contrast.outcome.name
        for value in values if contrast.cause.is_discrete else ():
            if (count := units.number_in(is_shown & (column == value))) < MIN_UNITS:
                return (
                    f"{outcome!r} is observed in {'only one' if count else 'none'} of the "
                    f"{units.in_words} with {cause} = {contrast.spelled(value)}, so the rows "
                    "cannot tell the effect."
                )
        if units.number_in(is_shown) <= MIN_UNITS or not np.ptp(column[is_shown]):
            return (
                f"{cause!r} hardly varies among the {units.in_words} that show {outcome!r}, so "
                "they cannot tell the effect."
            )
        if is_member is True and not np.ptp(sample.outcomes[is_shown]):
            return f"{outcome!r} never varies, so the rows cannot tell what would change it."
        return ""

    def responses(self, values: np.ndarray, count: int) -> Responses:
        """Under the first `count` draws. `values` are cells of the cause, as in `Contrast.at`."""
        sample, random = self.sample, np.random.default_rng(self.seed)
        plan = self.plan.draws[: max(1, count)]
        if not all(draw.is_ruled_out for draw in plan) and (why := self.obstacle(values)):
            raise Unanswerable(why)
        numbers_of: dict[Adjustment | None, list[int]] = {}
        for number, draw in enumerate(plan):
            mediators = tuple(sample.rows.set_by_hand.intersection(draw.mediators))
            key = (
                None
                if draw.is_ruled_out
                else Adjustment(draw.confounders, tuple(sorted(mediators)))
            )
            numbers_of.setdefault(key, []).append(number)
        contrast = self.contrast
        of_times = contrast.times.shape if contrast.horizon else ()
        draws, estimates = np.empty((2, len(plan), len(self.members), len(values), *of_times))
        values, usual, hazards = contrast.cause.to_model_scale(values), None, None
        for adjustment, numbers in sorted(numbers_of.items(), key=lambda item: -len(item[1])):
            if adjustment is None:
                draws[numbers], estimates[numbers] = self._as_observed(len(numbers), random)
                continue
            job = (adjustment.confounders, values, self.is_informative(adjustment))
            terms: Any = self.terms
            n_tables = min(len(sample.tables), len(numbers))
            for k in range(n_tables):
                table, own = sample.tables[k], numbers[k::n_tables]
                if contrast.horizon:  # the usual estimator then only tells of the confounders
                    terms = Hazards(sample, contrast, table, *job, terms)
                    hazards = hazards or terms
                    usual = usual or DoublyRobust(sample, table, *job, self.terms)
                else:
                    terms = DoublyRobust(sample, table, *job, terms)
                    usual = usual or terms
                draws[own], estimates[own] = terms.means(self.members, len(own), random)
        if not contrast.horizon:
            return Responses(draws, estimates, usual)
        areas = (np.asarray(np.trapezoid(curves, contrast.times)) for curves in (draws, estimates))
        return Responses(next(areas), next(areas), usual, Means(draws, estimates), hazards)

    def _as_observed(self, n: int, random: np.random.Generator) -> Means:
        """The same under every value."""
        sample = self.sample
        is_counted = np.array(self.members) & ~np.isnan(sample.outcomes)
        outcomes = np.nan_to_num(sample.outcomes)

        def means(weights: np.ndarray) -> np.ndarray:
            if self.contrast.horizon:
                cells, times = sample.rows.column(self.contrast.outcome.name), self.contrast.times
                return np.array([[kaplan_meier(cells, w, times)] for w in is_counted * weights])
            totals = (is_counted @ weights).clip(np.finfo(float).tiny)
            return np.asarray(is_counted @ (weights * outcomes) / totals)[:, None]

        draws = [means(sample.units.drawn_weights(1, random)[0]) for _ in range(n)]
        return Means(np.array(draws), means(sample.units.weights))


def _groups(rows: Encoded, name: str) -> dict[str, np.ndarray]:
    variable = rows.variable(name)
    column = rows.column(name) if variable.is_discrete else rows.raw_values[name]
    values = np.unique(column[variable.is_observed(column)]).tolist()
    if len(values) > MAX_GROUPS:
        raise BnscoreError(
            f"{name!r} has {len(values):,} values, and an effect takes {MAX_GROUPS} subgroups.",
            *([] if variable.is_discrete else [Remedy("cut it into bins", "discretize", [name])]),
        )
    return {variable.states[v] if variable.is_discrete else f"{v:g}": column == v for v in values}
