"""`Effect`: the result of `estimate_effect` for one cause."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from bnscore.core.arguments import check_fraction
from bnscore.core.display import Displayed, Summary, TextTable
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import counted, in_digits, interval_in_digits
from bnscore.data.encoded import Encoded
from bnscore.data.notes import data_notes
from bnscore.data.variable import Kind
from bnscore.effects import assumptions
from bnscore.effects.confounding import (
    Sensitivity,
    balance_of,
    e_value,
    robustness_value,
    strengths_of,
)
from bnscore.effects.contrast import Contrast, quantiles
from bnscore.effects.doubly_robust import Means
from bnscore.effects.sample import Sample
from bnscore.effects.study import Study

LEVEL = 0.95
OPEN_ORDER = 0.025  # the share of the graphs with the other order, from which an interval shows it
RATIOS = ("risk ratio", "odds ratio")
RISK_DIFFERENCE = "risk difference"
SURE_PATH = 0.995
CURVE_POINTS = 21
CURVE_TAIL = 0.01  # the share of the rows that lie beyond each end of a curve
CURVE_DRAWS = 400
MAX_PAIRED_GROUPS = 4  # with more, each is compared with the first alone


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Displayed):
    """The posterior of E[effect | do(cause = b)] − E[effect | do(cause = a)].

    For a label, that is a difference in the probability of one of its states. For a time to an
    event, it is one in the time without the event, up to the `horizon`.

    Attributes:
        path_probability: that of a directed path from the cause to the outcome.
        doubts: what calls for a warning.
    """

    _study: Study
    _draws: np.ndarray  # [draw, group, value]
    _estimates: np.ndarray  # the same, without the doubt about the rows and the regressions
    _settings: Mapping[str, object]
    _curves: Means | None = None  # of survival: as those two, with a last axis for the times
    path_probability: float = 0.0
    doubts: Sequence[str] = ()
    _balance: pd.DataFrame | None = None
    _strengths: Mapping[str, float] | None = None
    _freedoms: Sequence[float] = ()  # of each group
    _group: int = 0

    @classmethod
    def of(cls, study: Study, settings: Mapping[str, object], doubts: Sequence[str] = ()) -> Effect:
        plan, units = study.plan.draws, study.sample.units
        draws, estimates, usual, curves, hazards = study.responses(study.contrast.at, len(plan))
        if usual is None:
            return cls(study, draws, estimates, settings, curves)
        of_path = np.mean([bool(draw.has_path) for draw in plan])
        if plan[0].has_path is None:
            of_path = _probability_of_any(np.diff(draws[:, 0])[:, 0], study.sample)
        n_columns = len(usual.outcome.weights)
        freedoms = [
            units.number_in(members) - 2
            if study.sample.cause in study.data.between
            else usual.table.row_weights @ (members & usual.is_informative) - n_columns
            for members in study.members
        ]
        doubts = [*doubts, *assumptions.on_overlap(usual, study.contrast)]
        doubts += assumptions.on_changing_ratio(hazards, study.contrast) if hazards else []
        of_confounders = (balance_of(usual), strengths_of(usual), freedoms)
        return cls(
            study, draws, estimates, settings, curves, float(of_path), doubts, *of_confounders
        )

    @property
    def data(self) -> Encoded:
        return self._study.data

    @property
    def contrast(self) -> Contrast:
        return self._study.contrast

    @property
    def by(self) -> str | None:
        """The variable whose states are the `groups`."""
        return self._study.by

    @property
    def at(self) -> tuple[str | float, ...]:
        """The two values of the cause."""
        return tuple(map(self.contrast.value, self.contrast.at))

    @property
    def horizon(self) -> float | None:
        """For a time to an event, the time up to which that counts."""
        return self.contrast.horizon

    @property
    def survival(self) -> pd.DataFrame | None:
        """For a time to an event, the curve under each `value` of the cause, with its 95% band."""
        if self._curves is None:
            return None
        draws, estimates = (of[:, self._group].reshape(len(of), -1) for of in self._curves)
        index = pd.MultiIndex.from_product([self.at, self.contrast.times], names=["value", "time"])
        lower, upper = _ends(draws)
        columns = {"survival": estimates.mean(axis=0), "lower": lower, "upper": upper}
        return pd.DataFrame(columns, index).reset_index()

    @property
    def draws(self) -> np.ndarray:
        """Draws of the effect from its posterior."""
        return np.diff(self._draws[:, self._group])[:, 0]

    @property
    def _differences(self) -> np.ndarray:
        return np.diff(self._estimates[:, self._group])[:, 0]

    @property
    def mean(self) -> float:
        return float(self._differences.mean())

    @property
    def std(self) -> float:
        """The posterior's: doubt about the effect, and not the spread of single outcomes."""
        return _std(self.draws)

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        """The central interval that holds `level` of the posterior."""
        if not 0 < check_fraction("level", level) < 1:
            raise BnscoreError(f"level must lie strictly between 0 and 1, not {level}.")
        lower, upper = _ends(self.draws, level)
        return float(lower), float(upper)

    @property
    def groups(self) -> dict[str, Effect]:
        """With `by`, the effect among the rows of each of its states."""
        states = () if self._group else self._study.groups
        return {state: replace(self, _group=place) for place, state in enumerate(states, 1)}

    @property
    def balance(self) -> pd.DataFrame:
        """Each confounder's standardised difference between the arms, `before` and `after`
        weighting. For a numeric cause, it is the correlation with it."""
        return pd.DataFrame(self._balance, columns=["before", "after"], copy=True)

    @cached_property
    def _may_act(self) -> np.ndarray:
        return np.array([not draw.is_ruled_out for draw in self._study.plan.draws])

    @property
    def sensitivity(self) -> Sensitivity:
        """How strong an unmeasured confounder would have to be to explain the effect away."""
        if self._strengths is None:
            return Sensitivity(0.0)
        a, b = self._estimates[self._may_act, self._group].mean(axis=0).tolist()
        error = _std(self.draws[self._may_act]) * math.sqrt(max(self._freedoms[self._group], 1))
        value = robustness_value((b - a) / error) if error else float(a != b)
        of_ratio = e_value(b / a) if self.contrast.is_yes_or_no and min(a, b) > 1e-9 else None
        if not self._strengths:
            return Sensitivity(value, of_ratio)
        return Sensitivity(value, of_ratio, *max(self._strengths.items(), key=lambda pair: pair[1]))

    @property
    def differences(self) -> pd.DataFrame:
        """The rows of `table` that are differences: in all the rows, and in any subgroups."""
        rows: dict[str, tuple[float, ...]] = {"difference": (self.mean, *self.interval())}
        if self.is_order_open:
            estimate, draws = self._differences[self._may_act].mean(), self.draws[self._may_act]
            rows["difference, if there is a path"] = (estimate, *_ends(draws))
        groups = {f"{self.by} = {state}": effect for state, effect in self.groups.items()}
        rows |= {f"difference where {name}": (e.mean, *e.interval()) for name, e in groups.items()}
        pairs = list(itertools.combinations(groups.items(), 2))
        for (first, a), (second, b) in pairs[
            : len(groups) - 1 if len(groups) > MAX_PAIRED_GROUPS else None
        ]:
            rows[f"{second} less {first}"] = (b.mean - a.mean, *_ends(b.draws - a.draws))
        return _frame(rows)

    @property
    def table(self) -> pd.DataFrame:
        """Estimates and their 95% intervals. A ratio has its median."""
        contrast = self.contrast
        draws, estimates = self._draws[:, self._group], self._estimates[:, self._group].mean(axis=0)
        names = [f"at {contrast.cause.name} = {contrast.spelled(value)}" for value in contrast.at]
        means = {name: (estimates[k], *_ends(draws[:, k])) for k, name in enumerate(names)}
        parts = [_frame(means), self.differences]
        if contrast.is_yes_or_no:
            a, b = draws.T.clip(1e-9, 1 - 1e-9)
            ratios = dict(zip(RATIOS, [b / a, b / a * (1 - a) / (1 - b)], strict=True))
            parts.append(_frame({name: (np.median(r), *_ends(r)) for name, r in ratios.items()}))
        if self._curves is not None:
            drawn, risks = (1 - of[:, self._group, :, -1].T for of in self._curves)
            rows = {
                f"risk {name}": (risks[k].mean(), *_ends(drawn[k])) for k, name in enumerate(names)
            }
            rows[RISK_DIFFERENCE] = ((risks[1] - risks[0]).mean(), *_ends(drawn[1] - drawn[0]))
            parts.append(_frame(rows))
        return pd.concat(parts)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The response, with its 95% band: at every state of the cause, or along its range."""
        values = _curve_values(self._study)
        draws, estimates, *_ = self._study.responses(values, CURVE_DRAWS)
        lower, upper = _ends(draws[:, self._group])
        columns = {"mean": estimates[:, self._group].mean(axis=0), "lower": lower, "upper": upper}
        index = pd.Index(list(map(self.contrast.value, values.tolist())), name="value")
        return pd.DataFrame(columns, index)

    @property
    def is_order_open(self) -> bool:
        return bool(OPEN_ORDER <= 1 - self._may_act.mean() < 1)

    @property
    def _on_order(self) -> list[str]:
        share = 1 - self._may_act.mean()
        return [assumptions.on_open_order(self.contrast, share)] if self.is_order_open else []

    @property
    def assumptions(self) -> list[str]:
        """What the effect rests on, in sentences."""
        if not self._may_act.any():
            return []
        acting = list(itertools.compress(self._study.plan.draws, self._may_act))
        return [
            *self._on_order,
            assumptions.on_adjustment(self._study.plan, self._study.sample),
            *assumptions.on_open_directions(self.data.names, acting, self.draws[self._may_act]),
            assumptions.on_sensitivity(self.sensitivity, self.contrast),
            *[assumptions.ON_CENSORING] * bool(self.horizon),
            *assumptions.on_missing(self._study.sample, self.contrast),
            *self.doubts,
        ]

    def _finding(self) -> str:
        contrast = self.contrast
        cause, outcome = contrast.cause.name, contrast.outcome.name
        if not self._may_act.any():
            return f"No graph here lets {cause} act on {outcome}, so the effect is 0 by assumption."
        mean, lower, upper = (in_digits(n, self.std, "+") for n in (self.mean, *self.interval()))
        a, b = map(contrast.spelled, contrast.at)
        words = (
            f"Setting {cause} to {b} rather than {a} changes {contrast.quantity} by {mean}, with a "
            f"95% interval from {lower} to {upper}."
        )
        if self.horizon:
            risk, lower, upper = interval_in_digits(self.table.loc[RISK_DIFFERENCE].tolist())
            words += f" The risk of the event by then changes by {risk} ({lower} to {upper})."
        if self.path_probability < SURE_PATH:
            has_graphs = self._study.plan.draws[0].has_path is not None
            what = "of a path between them" if has_graphs else "of any effect, from even odds,"
            words += f" The probability {what} is {self.path_probability:.2f}."
        return words

    def summary(self) -> Summary:
        contrast, study = self.contrast, self._study
        caption = f"{contrast.quantity[0].upper()}{contrast.quantity[1:]}, with 95% intervals"
        tables = [intervals_in_text(caption, self.table)]
        size = counted(self.data.n_rows if self.data.survey_weights else self.data.n_samples, "row")
        if self._group:
            size = f"the rows where {self.by} = {list(study.groups)[self._group - 1]}"
        else:
            measure = "standardised difference" if contrast.cause.is_discrete else "correlation"
            balance = self.balance.sort_values("before", key=abs, ascending=False)
            caption = f"Balance: each confounder's {measure}, before and after the adjustment"
            if self.horizon:  # no weights are used
                caption, balance = caption.partition(", before")[0], balance[["before"]]
            tables.append(TextTable.of_frame(caption, balance.round(2) + 0, decimals=2))
        units = study.sample.units.in_words
        notes = self.assumptions[len(self._on_order) :]
        notes += [f"The interval takes the {units} as independent."] * (units != "rows")
        return Summary(
            title=f"The effect of {contrast.cause.name} on {contrast.outcome.name}, on {size}",
            finding=[*self._on_order, self._finding()],
            tables=tables,
            notes=notes + data_notes(self.data, of_gaps=False),
            settings=self._settings,
        )


def intervals_in_text(caption: str, table: pd.DataFrame) -> TextTable:
    """An estimate, and its `lower` and `upper` ends after it, get as many digits as count."""
    place = list(table).index("lower")
    intervals = table.columns[place - 1 : place + 2]
    digits = [
        interval_in_digits(ends, is_ratio=name in RATIOS)
        for name, *ends in table[intervals].itertuples()
    ]
    shown = table.assign(**dict(zip(intervals, zip(*digits, strict=True), strict=True)))
    return replace(
        TextTable.of_frame(caption, shown), is_numeric=TextTable.of_frame("", table).is_numeric
    )


def _probability_of_any(draws: np.ndarray, sample: Sample) -> np.floating:
    """That an effect is not 0, from even odds, if it could be as large as the outcome's spread."""
    outcomes, weights = (
        of[~np.isnan(sample.outcomes)] for of in (sample.outcomes, sample.units.weights)
    )
    shares = weights / weights.sum()
    spread = np.hypot.reduce((outcomes - outcomes @ shares) * np.sqrt(shares))
    error = max(np.ptp(_ends(draws)) / 3.92, 1e-9 * spread)
    widths = np.array([np.hypot(error, spread), error])
    log_densities = -((np.median(draws) / widths) ** 2) / 2 - np.log(widths)
    return np.float64(scipy.special.softmax(log_densities)[0])


def _curve_values(study: Study) -> np.ndarray:
    """A variable of few values has just those. A state that the rows cannot tell is left out."""
    contrast, data = study.contrast, study.data
    cause = contrast.cause
    if cause.is_discrete:
        states = np.arange(len(cause.states))
        return states[
            [state in contrast.at or not study.obstacle(states[[state]]) for state in states]
        ]
    column = data.raw_values[cause.name]
    shown = np.unique(column[~np.isnan(column)])
    if len(shown) <= CURVE_POINTS or data.shape(cause.name).codes:
        return np.union1d(shown, contrast.at)
    ends = quantiles(data, cause.name, [CURVE_TAIL, 1 - CURVE_TAIL])
    values = np.linspace(min(*ends, *contrast.at), max(*ends, *contrast.at), CURVE_POINTS)
    return np.unique(values.round()) if cause.kind is Kind.COUNT else values


def _frame(rows: Mapping[str, tuple[float, ...]]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(dict(rows), "index", columns=["estimate", "lower", "upper"])
    return table.rename_axis("quantity")


def _std(draws: np.ndarray) -> float:
    """It takes no square, which would overflow or vanish in extreme units."""
    return float(np.hypot.reduce(draws - draws.mean()) / math.sqrt(max(len(draws) - 1, 1)))


def _ends(draws: np.ndarray, level: float = LEVEL) -> np.ndarray:
    return np.asarray(np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0))
