"""`Series`: how the steps of a series were made into rows, and the names of the earlier steps."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bnscore.core.context import TIME, cycles_of

_LAGGED = re.compile(r"(.+)\[t-([1-9][0-9]{0,5})\]", re.DOTALL)


class Lagged(NamedTuple):
    """A variable, so many steps before the present."""

    variable: str
    lag: int

    @classmethod
    def of(cls, name: str) -> Lagged:
        match = _LAGGED.fullmatch(name)
        return cls(match[1], int(match[2])) if match else cls(name, 0)

    @property
    def name(self) -> str:
        return f"{self.variable}[t-{self.lag}]" if self.lag else self.variable

    def earlier(self, steps: int) -> Lagged:
        return self._replace(lag=self.lag + steps)


class Difference(NamedTuple):
    """A variable that stands for a measurement's change since the step before."""

    log_shift: float | None  # if the change is that of ln(x + log_shift)
    start: float  # the measurement's first value, from which a sampled series sets out


class Step(NamedTuple):
    """The time between two rows of a series."""

    size: float
    unit: str  # of the calendar; empty for plain numbers

    def __str__(self) -> str:
        return f"{self.size:g} {self.unit}{'s' if self.size != 1 and self.unit else ''}".strip()


@dataclass(frozen=True)
class Series:
    """`time` and `subject` name columns of the table. Neither is a variable."""

    lags: int = 0
    time: tuple[str, ...] = ()
    subject: str | None = None
    differences: Mapping[str, Difference] = field(default_factory=dict)
    step: Step | None = None  # if there is a `time`
    clock: str = ""  # the unit of the calendar that its numbers count, if any
    start: float = 0.0  # the first of those, from which a sampled series sets out
    end: float = 0.0

    def at_times(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of the context that follow from the time."""
        if self.step is None:
            return {}
        return {TIME: times, **cycles_of(times, self.clock, self.step.size)}

    @property
    def depth(self) -> int:
        """How many earlier steps a row needs."""
        return self.lags + bool(self.differences)

    def split(self, name: str) -> Lagged:
        """Without lags, a name such as `x[t-1]` is just that of a column."""
        return Lagged.of(name) if self.lags else Lagged(name, 0)

    def lagged(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if self.split(name).lag)
