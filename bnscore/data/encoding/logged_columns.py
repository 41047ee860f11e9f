"""Measurements on the log scale: those that the user names, and those that are strongly skewed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import match_names
from bnscore.core.phrases import listing, option
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.column_kinds import check_measurements
from bnscore.data.variable import Kind
from bnscore.tables.sourced_frame import SourcedFrame

STRONG_SKEW = 2.0  # that of an exponential distribution
MAX_SKEW_LEFT = 0.75  # as a share; no logarithm changes the shape of a column of two values
MIN_GAIN = 10.0  # nats; a few rows can look skewed by chance


class LogChoice(NamedTuple):
    names: list[str]  # as the table spells them
    is_auto: bool

    @classmethod
    def of(cls, table: SourcedFrame, typed: Sequence[str]) -> LogChoice:
        """A column named "auto" is meant by that word."""
        is_auto = "auto" in typed and "auto" not in table.names
        named = [name for name in typed if not (is_auto and name == "auto")]
        return cls(sorted(set(match_names(named, table.names, "log names").values())), is_auto)


def with_logs(data: Encoded, choice: LogChoice, source: str) -> Encoded:
    """Take the logarithms, and say which skewed measurements got one, or should."""
    for name in choice.names:
        if (least := np.fmin.reduce(data.values[name])) < 0:
            raise BnscoreError(
                f"{source}: {name!r} goes down to {least:g}, and a negative value has no "
                f"logarithm. Leave it out of {option('log')}, and name it in "
                f"{option('continuous')}; or, if that value means missing, give "
                f"{option('na', [f'{least:g}'])}."
            )
    measurements = [v.name for v in data.variables if v.kind is Kind.MEASUREMENT]
    others = [name for name in measurements if name not in choice.names]
    skewed = [name for name in others if needs_log(data.values[name], data.row_weights)]
    if choice.is_auto:
        warn(f"{source}: {_what_auto_took(skewed, measurements)}")
        return _logged(data, sorted([*choice.names, *skewed]), source)
    if skewed:
        warn(
            f"{source}: {listing(skewed, 10)} is strongly skewed, so normal noise fits it badly, "
            "and its few large values can make false edges. Model it on the log scale, with "
            f"{option('log', [*choice.names, 'auto'] if choice.names else 'auto')}."
        )
    return _logged(data, choice.names, source)


def _what_auto_took(skewed: list[str], measurements: list[str]) -> str:
    if skewed:
        return f"took {listing(skewed, 20)} on the log scale, as strongly skewed."
    if measurements:
        return "found no strongly skewed measurement that a logarithm would suit."
    return (
        "took no column on the log scale, since none is a measurement. Add "
        f"{option('continuous', 'auto')}."
    )


def _logged(data: Encoded, names: list[str], source: str) -> Encoded:
    if not names:
        return data
    raw = {name: data.values[name] for name in names}
    variables = tuple(
        replace(v, log_shift=_shift(raw[v.name])) if v.name in raw else v for v in data.variables
    )
    logs = {v.name: v.to_model_scale(raw[v.name]) for v in variables if v.is_logged}
    check_measurements(logs, f"{source}, on the log scale")
    return replace(data, variables=variables, values={**data.values, **logs}, before_logs=raw)


def _shift(values: np.ndarray) -> float:
    """Beside a zero, the least positive value: unlike 1, it changes with the units."""
    return float(values[values > 0].min()) if (values == 0).any() else 0.0


def needs_log(column: np.ndarray, row_weights: np.ndarray) -> bool:
    """Whether it is strongly skewed, and its logarithm is less so, and fits a normal better."""
    if np.fmin.reduce(column) < 0:
        return False
    is_observed = ~np.isnan(column)
    values = column[is_observed]
    values /= values.max()  # so that no cube overflows
    weights = row_weights[is_observed]
    plain = Shape.of(values, weights)
    if plain.skew <= STRONG_SKEW:
        return False
    logs = Shape.of(np.log(values + _shift(values)), weights)
    if abs(logs.skew) > MAX_SKEW_LEFT * plain.skew or not logs.variance:
        return False
    gain_per_row = math.log(plain.variance / logs.variance) / 2 - logs.mean
    return bool(gain_per_row * weights.sum() > MIN_GAIN)


class Shape(NamedTuple):
    mean: float
    variance: float
    skew: float

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> Shape:
        shares = weights / weights.sum()
        mean = float(shares @ values)
        deviations = values - mean
        squares = shares * deviations**2
        variance = float(squares.sum())
        skew = float(squares @ deviations) / variance / math.sqrt(variance) if variance else 0.0
        return cls(mean, variance, skew)
