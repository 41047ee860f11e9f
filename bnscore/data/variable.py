"""`Variable`: a name, a kind, and the states of a label."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from bnscore.core.context import CYCLES
from bnscore.core.errors import BnscoreError
from bnscore.core.scales import OWN_UNITS, Log, Scale
from bnscore.data.follow_up import FollowUp

UNOBSERVED = -1  # the cell of a discrete variable that a row does not show

# For each variable, its cell in each of some rows: the number of a state, or a measured value.
Cells: TypeAlias = Mapping[str, np.ndarray]


class Kind(enum.StrEnum):
    LABEL = "label"
    ORDERED = "ordered"  # a label whose states stand in their order
    COUNT = "count"
    MEASUREMENT = "measurement"
    EVENT_TIME = "time to event"  # it may be censored, and has no children


# In print. Tables and JSON keep a kind's own value.
IN_WORDS: dict[str, str] = {
    Kind.LABEL: "categorical",
    Kind.ORDERED: "ordinal",
    Kind.COUNT: "count",
    Kind.MEASUREMENT: "continuous",
    Kind.EVENT_TIME: "time to event",
}
DISCRETE = frozenset({Kind.LABEL, Kind.ORDERED})


class Heaps(NamedTuple):
    """The least or the greatest value of a measurement, where many rows share it, or both.

    The variable then falls into parts, in the order of their values: each heap, and the rest.
    """

    least: float = -math.inf
    greatest: float = math.inf

    @property
    def rest(self) -> int:
        """The number of that part."""
        return int(math.isfinite(self.least))

    @property
    def values(self) -> np.ndarray:
        """Of each part, with NaN for the rest."""
        values = np.array([self.least, math.nan, self.greatest])
        return np.asarray(values[~np.isinf(values)])

    @property
    def parts(self) -> tuple[str, ...]:
        low, high = (f"{value:g}" for value in self)
        if len(self.values) == 3:
            return low, f"between {low} and {high}", high
        return (low, f"above {low}") if self.rest else (f"below {high}", high)

    def part_of(self, values: np.ndarray) -> np.ndarray:
        """A value beyond a heap is in it, as one below a limit of detection is."""
        return np.asarray(self.rest + (values >= self.greatest) - (values <= self.least))

    def is_in_rest(self, values: np.ndarray) -> np.ndarray:
        return (self.least < values) & (values < self.greatest)


@dataclass(frozen=True)
class Variable:
    """A column of the table, as models see it.

    Attributes:
        log_shift: c, if the user has the measurement x modelled as ln(x + c) everywhere.
        scale: the one that the evidence chose for it. Only a single family's variables have one.
    """

    name: str
    kind: Kind
    states: tuple[str, ...] = ()
    log_shift: float | None = None
    heaps: Heaps | None = None
    scale: Scale = OWN_UNITS
    follow_up: FollowUp | None = None  # of a time to an event

    @classmethod
    def label(cls, name: str, states: Iterable[str]) -> Variable:
        return cls(name, Kind.LABEL, tuple(states))

    @property
    def is_discrete(self) -> bool:
        """Whether its cells are numbers of states. Otherwise they are values, as floats."""
        return self.kind in DISCRETE

    @property
    def is_logged(self) -> bool:
        return self.log_shift is not None

    @property
    def has_density(self) -> bool:
        """Whether no single value has a probability."""
        return self.kind is Kind.MEASUREMENT and self.heaps is None

    def on(self, scale: Scale) -> Variable:
        return self if scale == self.scale else replace(self, scale=scale)

    @property
    def modelled_scale(self) -> Scale:
        """That of a model's parameters, whoever chose it."""
        return self.scale if self.log_shift is None else Log(self.log_shift)

    @property
    def modelled_name(self) -> str:
        """What a model's parameters speak of, such as `ln(income + 1)`."""
        return self.modelled_scale.label(self.name)

    def to_model_scale(self, cells: np.ndarray) -> np.ndarray:
        if self.log_shift is None:
            return cells
        is_too_low = cells <= -self.log_shift
        if is_too_low.any():
            raise BnscoreError(
                f"{self.name!r} is modelled as {self.modelled_name}, so it must be above "
                f"{0 - self.log_shift:g}, and cannot be {cells[is_too_low][0]:g}."
            )
        return np.asarray(np.log(cells + self.log_shift))

    def to_user_units(self, cells: np.ndarray) -> np.ndarray:
        if self.log_shift is None:
            return cells
        least = np.nextafter(-self.log_shift, np.inf)  # rounding must leave it a logarithm
        return np.asarray(np.maximum(np.exp(cells) - self.log_shift, least))

    def mean_of_normal(self, means: np.ndarray, stds: np.ndarray | float) -> np.ndarray:
        """In the user's units, if it is normal on the scale of its model."""
        return self.modelled_scale.moments(means, np.asarray(stds))[0]

    @property
    def n_groups(self) -> int:
        """Into how many groups it splits a table's rows. A measurement leaves them in one."""
        return len(self.states) or 1

    def is_observed(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(cells != UNOBSERVED if self.is_discrete else ~np.isnan(cells))

    def empty_cells(self, n_rows: int) -> np.ndarray:
        if self.is_discrete:
            return np.full(n_rows, UNOBSERVED, np.int32)
        return np.full(n_rows, np.nan)


@functools.cache
def context_variable(name: str) -> Variable:
    """A column of the context, as a term sees it."""
    return (
        Variable.label(name, CYCLES[name]) if name in CYCLES else Variable(name, Kind.MEASUREMENT)
    )
