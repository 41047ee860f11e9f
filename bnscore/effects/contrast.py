"""`Contrast`: which variable is set to which two values, and what is then measured."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnscore.core.arguments import check_positive
from bnscore.core.errors import BnscoreError, Remedy
from bnscore.core.phrases import listing, option, plain_number, shorten
from bnscore.data.encoded import Encoded
from bnscore.data.follow_up import times_free
from bnscore.data.shapes import Margin
from bnscore.data.variable import Kind, Variable
from bnscore.evidence.survival_curve import times_up_to
from bnscore.inference.new_rows import Rows
from bnscore.tables.numbers import apparent_mark, parse_numbers
from bnscore.tables.quantities import Quantities

LEAST_AT_RISK = 0.1


class Contrast(NamedTuple):
    """The cause goes from the first value to the second.

    Attributes:
        at: two cells of the cause: numbers of states, or values in the user's units.
        state: the number of the outcome's state whose probability is meant, or None for the mean.
        horizon: of an outcome that is a time to an event, the time up to which that counts.
    """

    cause: Variable
    at: np.ndarray
    outcome: Variable
    state: int | None
    horizon: float | None = None

    @classmethod
    def of(
        cls,
        data: Encoded,
        cause: str,
        outcome: str,
        at: Iterable[object] | None,
        state: object,
        horizon: float | None = None,
    ) -> Contrast:
        if cause == outcome:
            raise BnscoreError(f"{cause!r} cannot be both the cause and the effect.")
        if outcome in data.lagged:
            raise BnscoreError(f"{outcome!r} is an earlier step. Name the effect in the present.")
        if data.variable(cause).follow_up:
            raise BnscoreError(f"{cause!r} is a time to an event, which can only be the effect.")
        values = _usual_values(data, cause) if at is None else _typed_values(data, cause, at)
        of_outcome = _state(data, outcome, state), _horizon(data, outcome, horizon)
        return cls(data.variable(cause), values, data.variable(outcome), *of_outcome)

    @property
    def times(self) -> np.ndarray:
        """Those of a survival curve."""
        return times_up_to(self.horizon or 0)

    @property
    def quantity(self) -> str:
        """What the effect is a change of."""
        name = self.outcome.name
        if self.horizon:
            return f"the mean of {name} up to {plain_number(self.horizon)}"
        if self.state is None:
            return f"the mean of {name}"
        return f"P({name} = {self.outcome.states[self.state]})"

    @property
    def is_yes_or_no(self) -> bool:
        return len(self.outcome.states) == 2

    def outcomes(self, rows: Encoded) -> np.ndarray:
        """The numbers whose mean is meant, with NaN for a gap."""
        if self.horizon:
            return times_free(rows.values[self.outcome.name], rows.row_weights, self.horizon)
        if not self.outcome.is_discrete:
            return rows.raw_values[self.outcome.name].astype(float)
        of_states = np.arange(len(self.outcome.states)) == self.state
        numbers = state_numbers(self.outcome) if self.state is None else of_states
        assert numbers is not None
        return np.asarray(np.append(numbers, np.nan)[rows.column(self.outcome.name)])

    def value(self, cell: float) -> str | float:
        """A cell of the cause, as the user knows it."""
        if self.cause.is_discrete:
            return self.cause.states[int(cell)]
        return int(cell) if self.cause.kind is Kind.COUNT else float(cell)

    def spelled(self, cell: float) -> str:
        value = self.value(cell)
        return value if isinstance(value, str) else plain_number(value)


def state_numbers(variable: Variable) -> np.ndarray | None:
    """Those of an ordinal variable whose states are numbers, and so have a mean."""
    if variable.kind is not Kind.ORDERED or len(variable.states) < 3:
        return None
    quantities = Quantities.of(variable.states)
    numbers = parse_numbers(quantities.numbers, apparent_mark(quantities.numbers))
    return numbers if np.isfinite(numbers).all() and not quantities.limits else None


def quantiles(data: Encoded, name: str, shares: Sequence[float]) -> np.ndarray:
    """Observed values of a measurement or a count, in the user's units."""
    values = data.raw_values[name]
    is_shown = ~np.isnan(values)
    weights = data.row_weights[is_shown]
    return np.asarray(np.quantile(values[is_shown], shares, weights=weights, method="inverted_cdf"))


def _usual_values(data: Encoded, cause: str) -> np.ndarray:
    variable = data.variable(cause)
    if variable.is_discrete:
        pairs = [np.array([0, len(variable.states) - 1])]
    else:  # the quartiles are equal if most rows have one value
        pairs = [quantiles(data, cause, [tail, 1 - tail]) for tail in (0.25, 0.05, 0)]
    for pair in pairs:
        if pair[0] != pair[1]:
            return pair
    raise BnscoreError(f"{cause!r} never varies, so the rows say nothing of its effect.")


def _typed_values(data: Encoded, cause: str, at: Iterable[object]) -> np.ndarray:
    values: list[object] = list(at) if pd.api.types.is_list_like(at, allow_sets=False) else [at]
    if len(values) != 2:
        raise BnscoreError(f"{option('at')} takes two values of {cause!r}, not {shorten(at)}.")
    cells = _cells(data, cause, values, "at")
    if cells[0] == cells[1]:
        raise BnscoreError(f"{option('at')} takes two different values of {cause!r}.")
    data.variable(cause).to_model_scale(cells)  # refuses what has no logarithm
    return cells


def _state(data: Encoded, outcome: str, state: object) -> int | None:
    variable = data.variable(outcome)
    if state is None and state_numbers(variable) is not None:
        return None
    if variable.is_discrete:
        is_typed = state is not None
        return int(
            _cells(data, outcome, [state], "state")[0] if is_typed else len(variable.states) - 1
        )
    if state is not None:
        raise BnscoreError(f"{outcome!r} is continuous, so it takes no {option('state')}.")
    return None


def _horizon(data: Encoded, outcome: str, horizon: float | None) -> float | None:
    """By default, a round time that a tenth of the rows still reach."""
    follow_up = data.variable(outcome).follow_up
    if follow_up is None:
        if horizon is not None:
            raise BnscoreError(
                f"{option('horizon')} is for a time to an event, which {outcome!r} is not.",
                Remedy("declare it as one", "events", {outcome: "STATUS"}),
            )
        return None
    if horizon is None:
        margin = Margin.of(np.abs(data.values[outcome]), data.row_weights)
        reached = margin.values[margin.places_of([1 - LEAST_AT_RISK])].item()
        step = 10.0 ** (math.floor(math.log10(reached)) - 1)
        return float(f"{step * math.floor(reached / step + 1e-9):.2g}")
    if check_positive("horizon", horizon) > follow_up.end:
        raise BnscoreError(
            f"No row is followed beyond {plain_number(follow_up.end)}, so {option('horizon')} "
            f"cannot be {plain_number(horizon)}."
        )
    return float(horizon)


def _cells(data: Encoded, name: str, values: list[object], argument: str) -> np.ndarray:
    """Values are matched to states as in new rows, so that 1.0 is 1, and a number finds its bin."""
    variable = data.variable(name)
    try:
        rows = Rows.read({name: pd.Series(values, dtype=object)}, {name: variable}, data.cuts)
        if variable.is_observed(rows.cells[name]).all():
            return rows.cells[name]
    except BnscoreError:
        pass  # its message would speak of rows
    wanted = {Kind.MEASUREMENT: "finite numbers", Kind.COUNT: "whole numbers from 0 up"}.get(
        variable.kind, f"the states {listing(variable.states, 12)}"
    )
    raise BnscoreError(f"{option(argument)} is {listing(values)}, but {name!r} takes {wanted}.")
